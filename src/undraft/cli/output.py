"""Results go to stdout, and all else to stderr. No text from outside can steer the terminal."""

import json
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
        print(printable(text), file=sys.stderr, flush=True)


def put(text: str) -> None:
    print(printable(text), flush=True)


def put_json(value: object) -> None:
    print(json.dumps(value), flush=True)
