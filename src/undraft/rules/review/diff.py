"""A patch as git prints it, read into files and hunks."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

_FILE = re.compile(r"^(?=diff --git )", re.MULTILINE)
_HUNK = re.compile(r"^(?=@@ -)", re.MULTILINE)
_NEW_RANGE = re.compile(r"@@ -\S+ \+(\d+)(?:,(\d+))? @@")


@dataclass(frozen=True)
class Hunk:
    text: str
    new_lines: range
    """The lines of the changed file that it shows, which are those a forge lets a thread start on."""

    def lines(self, signs: str) -> Iterator[str]:
        # Not `splitlines`: a form feed or a lone carriage return does not end a line for git.
        return (line for line in self.text.split("\n") if line and line[0] in signs)


@dataclass(frozen=True)
class FileDiff:
    path: str
    old_path: str
    status: str
    is_binary: bool
    header: str
    hunks: tuple[Hunk, ...]

    @property
    def size(self) -> int:
        return len(self.header) + sum(len(hunk.text) for hunk in self.hunks)

    def lines(self, sign: str) -> list[str]:
        """The added (`+`) or removed (`-`) lines, without their sign."""
        return [line[1:] for hunk in self.hunks for line in hunk.lines(sign)]

    def shows(self, line: int) -> bool:
        return any(line in hunk.new_lines for hunk in self.hunks)


def parse_diff(patch: str) -> list[FileDiff]:
    return [_parse_file(section) for section in _FILE.split(patch.removesuffix("\n") + "\n")[1:]]


def subtract(files: Sequence[FileDiff], known: Sequence[FileDiff]) -> list[FileDiff]:
    """The hunks that `known` lacks. Position and context are ignored, because a rebase changes both."""
    unmatched = Counter((file.path, _edit(hunk)) for file in known for hunk in file.hunks)
    known_headers = {file.header for file in known}
    remaining = []
    for file in files:
        hunks = []
        for hunk in file.hunks:
            identity = file.path, _edit(hunk)
            if unmatched[identity]:
                unmatched[identity] -= 1
            else:
                hunks.append(hunk)
        if hunks or (not file.hunks and file.header not in known_headers):
            remaining.append(replace(file, hunks=tuple(hunks)))
    return remaining


def _edit(hunk: Hunk) -> str:
    return "\n".join(hunk.lines("+-"))


def _parse_file(section: str) -> FileDiff:
    header, *hunks = _HUNK.split(section)
    title, *lines = header.split("\n")

    def field(name: str) -> str | None:
        return next((line.removeprefix(name) for line in lines if line.startswith(name)), None)

    if (old := field("rename from ")) and (new := field("rename to ")):
        old_path, path, status = _unquote(old), _unquote(new), "renamed"
    else:
        # Both halves of the title hold the same name, which is the only way to split one that has spaces.
        names = title.removeprefix("diff --git ")
        old_path = path = _unquote(names[: len(names) // 2]).removeprefix("a/")
        status = "added" if field("new file mode ") else "deleted" if field("deleted file mode ") else "modified"
    return FileDiff(path, old_path, status, field("Binary files ") is not None, header, tuple(map(_parse_hunk, hunks)))


def _parse_hunk(text: str) -> Hunk:
    start, length = _NEW_RANGE.findall(text, 0, 80)[0]
    return Hunk(text, range(int(start), int(start) + int(length or 1)))


def _unquote(name: str) -> str:
    if not name.startswith('"'):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
