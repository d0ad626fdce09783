"""The change under review, diffed here because a forge refuses or cuts large diffs."""

from dataclasses import dataclass
from functools import cached_property

from undraft.panel.base import Base
from undraft.rules.review.diff import FileDiff, parse_diff, subtract
from undraft.rules.review.parts import MAX_FILES, MAX_PARTS, PART_SIZE, generated_patterns, split, why_left_out
from undraft.rules.text import one_line
from undraft.workspace.mirror import Mirror

_DIFF = (
    *("-c", "core.quotePath=false", "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--find-renames"),
    *("--unified=3", "--inter-hunk-context=0", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short"),
)


@dataclass(frozen=True)
class Change:
    files: list[FileDiff]
    """What is reviewed: the whole pull request, or one story of it."""
    whole: list[FileDiff]
    left_out: dict[str, str]
    """The files that are named but not pasted, and why."""

    @cached_property
    def pasted(self) -> list[FileDiff]:
        return [file for file in self.files if file.path not in self.left_out]

    @cached_property
    def parts(self) -> list[str]:
        return split(self.pasted)

    @property
    def refusal(self) -> str | None:
        if len(self.files) <= MAX_FILES and len(self.parts) <= MAX_PARTS:
            return None
        return (
            f"the diff is too large to review: {len(self.files):,} files in {len(self.parts)} parts, against a limit "
            f"of {MAX_FILES:,} files and {MAX_PARTS} parts of {PART_SIZE:,} characters. Split the change, or mark "
            "generated files with linguist-generated in the base branch's .gitattributes"
        )

    @property
    def listing(self) -> str:
        return "\n".join(map(self._describe, self.files)) or "No file changed."

    def can_anchor(self, path: str, line: int) -> bool:
        return any(file.path == path and file.shows(line) for file in self.whole)

    def _describe(self, file: FileDiff) -> str:
        name = f"{file.old_path} -> {file.path}" if file.status == "renamed" else file.path
        remark = f" ({self.left_out[file.path]}: not in the diff below)" if file.path in self.left_out else ""
        return f"{file.status} {one_line(name, 1000)} +{len(file.lines('+'))} -{len(file.lines('-'))}{remark}"


async def read_change(base: Base, commit: str, since: str | None) -> Change:
    whole = await read_patch(base.mirror, base.commit, commit, None)
    files = await read_patch(base.mirror, base.commit, commit, since) if since else whole
    patterns = generated_patterns((await base.read(".gitattributes") or b"").decode("utf-8-sig", errors="replace"))
    return Change(files, whole, {file.path: why for file in files if (why := why_left_out(file, patterns))})


async def read_patch(mirror: Mirror, base_commit: str, commit: str, since: str | None) -> list[FileDiff]:
    async def diff(revisions: str) -> list[FileDiff]:
        return parse_diff(await mirror.git(*_DIFF, revisions, "--"))

    fork_point = await mirror.merge_base(base_commit, commit)
    if since is None:
        return await diff(f"{fork_point}..{commit}")
    # What came in by merging the base branch during the story is not the story's doing.
    merged_in = await diff(f"{since}...{fork_point}")
    return subtract(await diff(f"{since}..{commit}"), merged_in)
