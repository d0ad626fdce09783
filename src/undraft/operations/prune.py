"""Removing old logs and mirrors, at most once a day. Journals and kept workspaces are never removed."""

import shutil
from pathlib import Path

from undraft.store.store import Store
from undraft.store.tables import runs

_DAY = 24 * 3600
KEEP_DAYS = 30


def prune(store: Store) -> None:
    home, now = store.home, store.clock.now()
    stamp, cutoff = home.data / "pruned", now - KEEP_DAYS * _DAY
    if stamp.exists() and stamp.stat().st_mtime > now - _DAY:
        return
    stamp.touch()
    # A workspace borrows its mirror's objects, so a kept workspace keeps its mirror.
    with_workspace = [folder.name for folder in home.workspace("*").parent.glob("*")]
    live = store.runs((runs.c.updated_at > cutoff) | runs.c.id.in_(with_workspace) | (runs.c.state == "needs_you"))
    wanted = {home.logs(row.id) for row in live} | {home.mirror(name) for name in {row.repository for row in live}}
    for folder in (*_folders(home.logs("*").parent), *_folders(home.mirror("*").parent)):
        if folder not in wanted and folder.stat().st_mtime < cutoff:
            # Renamed first, so that a half-removed mirror is never taken for a whole one.
            shutil.rmtree(folder.rename(folder.with_suffix(".pruned")), ignore_errors=True)


def _folders(parent: Path) -> list[Path]:
    return [path for path in parent.glob("*") if path.is_dir()]
