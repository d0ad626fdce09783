import asyncio
from dataclasses import asdict
from pathlib import Path

import typer

from undraft.cli.output import AsJson, put, put_json
from undraft.operations.doctor import diagnose
from undraft.store.home import Home


def doctor(as_json: AsJson = False) -> None:
    """Check logins, programs, confinement and settings. Each failure names its remedy, and the exit code is then 1."""
    found = asyncio.run(diagnose(Home.find(), Path.cwd()))
    if as_json:
        put_json([asdict(diagnosis) for diagnosis in found])
    else:
        put("\n".join(f"{'ok  ' if one.ok else 'FAIL'}  {one.name}: {one.detail}" for one in found))
    raise typer.Exit(0 if all(diagnosis.ok for diagnosis in found) else 1)
