"""Results go to stdout, and all else to stderr. No text from outside can steer the terminal."""

import json
import re
import sys
from contextlib import suppress
from typing import Annotated

import typer

from undraft.rules.text import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RunName = Annotated[
    str | None,
    typer.Argument(metavar="RUN", help="A run's id or its start, ticket or branch. Default: this repository's run."),
]


def say(text: str) -> None:
    # A terminal that has gone away must not keep a run from saving its work.
    with suppress(OSError):
        print(_inert(text), file=sys.stderr, flush=True)


def put(text: str) -> None:
    print(_inert(text), flush=True)


def put_json(value: object) -> None:
    print(json.dumps(value).replace("##[", "##\\u005b"), flush=True)


def _inert(text: str) -> str:
    """An Actions runner obeys `##[` anywhere in a line, and `::` at its start."""
    return re.sub(r"(?m)^([ \t]*:):", r"\1 :", printable(text).replace("##[", "## ["))
