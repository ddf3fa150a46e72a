"""The files that are generated from the code. Run this, as `make generated` does, to renew them."""

from pathlib import Path

import click
import msgspec

from foreseal.cli.main import cli, sections
from foreseal.schemas.frozen.events import Event
from foreseal.schemas.frozen.scores import Scores
from foreseal.server.openapi import document

ROOT = Path(__file__).parents[2]


def generated():
    """Path → what the file should hold."""
    schemas = {ROOT / "schemas" / name: text for name, text in json_schemas().items()}
    schemas[ROOT / "schemas/openapi.json"] = _formatted(document())
    return {**schemas, ROOT / "docs" / "commands.md": command_reference()}


def json_schemas() -> dict[str, str]:
    """File name → content."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": _formatted({**dialect, "title": title, **msgspec.json.schema(kind)})
        for name, title, kind in (
            ("events", "A line of a Foreseal log", Event),
            ("scores", "A Foreseal snapshot's scores.json", Scores),
        )
    }


def _formatted(value):
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"


def command_reference():
    top = click.Context(cli, info_name="foreseal", terminal_width=88, **cli.context_settings)
    parts = ["# Commands", "Generated from `--help` by `make generated`.", _fenced(top)]
    for title, commands in sections().items():
        parts += [f"## {title}", *(part for command in commands for part in _pages(command, top))]
    return "\n\n".join(parts) + "\n"


def _pages(command, parent):
    context = click.Context(command, parent, command.name)
    yield f"### {context.command_path.removeprefix('foreseal ')}"
    yield _fenced(context)
    for subcommand in getattr(command, "commands", {}).values():
        yield from _pages(subcommand, context)


def _fenced(context):
    return f"```text\n{context.get_help()}\n```"


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
