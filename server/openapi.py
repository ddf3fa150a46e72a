"""The OpenAPI document, made from the operations and the types of their messages."""

import inspect
from functools import cache
from typing import Any

import msgspec

from foreseal.schemas.messages import Refusal
from foreseal.server.api import OPERATIONS, STATUSES

_SIGNED_READ = {
    "type": "apiKey",
    "in": "header",
    "name": "Authorization",
    "description": "`Foreseal KEY TIME SIGNATURE`",
}


@cache
def document() -> dict[str, Any]:
    """The description of version 1 of the API."""
    types = [*dict.fromkeys(t for o in OPERATIONS for t in (o.takes, o.gives) if t), Refusal]
    references, schemas = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    schemas["Refusal"]["properties"]["code"] = {"enum": list(STATUSES)}
    content = {
        t: {"application/json": {"schema": r}} for t, r in zip(types, references, strict=True)
    }
    codes = ", ".join(f"{code} {status}" for code, status in STATUSES.items())
    refused = {"description": f"Refused. Statuses by code: {codes}.", "content": content[Refusal]}
    paths: dict[str, dict[str, Any]] = {}
    for method, path, takes, gives, run in OPERATIONS:
        done = {"description": "Done.", "content": content[gives]}
        described: dict[str, Any] = {
            "operationId": run.__name__,
            "description": inspect.getdoc(run),
            "responses": {"200": done, "default": refused},
        }
        paths.setdefault(path, {})[method.lower()] = described
        if takes and method == "POST":
            described["requestBody"] = {"required": True, "content": content[takes]}
        elif takes:
            members = schemas.pop(takes.__name__)["properties"].items()
            described["parameters"] = [{"name": n, "in": "query", "schema": s} for n, s in members]
            described["security"] = [{"signedRead": []}]
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Foreseal",
            "version": "1",
            "description": "Entrants join a contest, and send signed forecasts. The manual's "
            "page docs/http.md says what to sign.",
        },
        "servers": [{"url": ".."}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"signedRead": _SIGNED_READ}},
    }
