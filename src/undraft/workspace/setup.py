"""Making a new clone fit to work in."""

from pathlib import Path

from undraft.rules.secrets import Scrubber
from undraft.rules.settings import Settings
from undraft.workspace.confine import Confinement
from undraft.workspace.process import run_shell
from undraft.workspace.workspace import Workspace


async def set_up(
    workspace: Workspace,
    confinement: Confinement,
    settings: Settings,
    checkout: str | None,
    log: Path,
    scrubber: Scrubber,
) -> str | None:
    """Apply `build.copy` and `build.setup`, once. Returns what went wrong."""
    done = workspace.root / "set-up"
    if not done.exists() and checkout and settings.build.copy_files:
        await workspace.copy_in(Path(checkout), settings.build.copy_files)
    for secret in workspace.copied_secrets():
        scrubber.add(secret)
    if done.exists():
        return None
    for command in settings.build.setup:
        code = await run_shell(command, confinement, log=log, timeout=settings.agent.timeout, scrubber=scrubber)
        if code != 0:
            return f"`{command}` {'timed out' if code is None else f'exited {code}'}"
    if settings.build.setup:
        await workspace.ignore_untracked()
    done.touch()
    return None
