"""The JSON Schemas of events and of scores.json, which are kept beside the types."""

import msgspec

from foreseal.schemas.frozen.events import Event
from foreseal.schemas.frozen.scores import Scores


def json_schemas() -> dict[str, str]:
    """File name → content."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": msgspec.json.format(
            msgspec.json.encode({**dialect, "title": title, **msgspec.json.schema(kind)})
        ).decode()
        + "\n"
        for name, title, kind in (
            ("events", "A line of a Foreseal log", Event),
            ("scores", "A Foreseal snapshot's scores.json", Scores),
        )
    }
