"""The schedule that `--dry-run` prints."""

from collections.abc import Iterator
from typing import Any

from undraft.rules.text import count, one_line


def spell_schedule(rows: list[dict[str, Any]]) -> Iterator[str]:
    coming = [row for row in rows if row["order"]]
    numbers, ids = len(str(len(coming))), max(len(row["id"]) for row in rows)
    for row in rows:
        badges = "".join(f"  [{name}]" for name in ("spec_checkpoint", "done_checkpoint") if row[name])
        title = "" if row["id"].endswith(row["title"].replace(" ", "-")) else one_line(row["title"], 80)
        yield f"{row['order'] or '-':>{numbers}}  {row['id']:<{ids}}  {row['state']:<13}  {title}{badges}".rstrip()
        if row["obstacle"]:
            yield f"{'':>{numbers}}  The run pauses here: {row['obstacle']}"
    pauses = sum(len(row["pauses"]) for row in coming)
    yield f"\n{len(coming)} of {len(rows)} to run, with {count(pauses, 'checkpoint pause')}."
