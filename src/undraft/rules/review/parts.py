"""Which of a diff is pasted into prompts, and how it is shared out among calls."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from undraft.rules.review.diff import FileDiff

PART_SIZE = 200_000
"""Characters of diff in one call: about 50,000 tokens, which leaves a model room to read the code around it."""
MAX_PARTS = 10
MAX_FILES = 3000
_LARGE = 100_000

_GENERATED_NAME = re.compile(
    r"(^|/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|packages\.lock\.json|Package\.resolved"
    r"|(yarn|bun|deno|uv|poetry|pdm|Pipfile|Cargo|Gemfile|composer|mix|flake|pubspec|Podfile)\.lock)$"
    r"|\.min\.(js|css)$|\.(js|css)\.map$|_pb2(_grpc)?\.pyi?$|\.pb\.(go|cc|h)$"
)
_GENERATED_PLACE = re.compile(r"generated|(^|/)(dist|vendor|node_modules|__snapshots__)/", re.IGNORECASE)
_GENERATED_NOTICE = re.compile(r"@generated|generated (by|from|file|code)|auto-?generated|do not edit", re.IGNORECASE)


def generated_patterns(gitattributes: str) -> list[tuple[str, bool]]:
    """Each pattern of a `.gitattributes` that sets `linguist-generated`, and whether it turns it on."""
    values = {"": True, "=true": True, "=false": False, "-": False, "!": False}
    return [
        (pattern, values[value])
        for pattern, *attributes in filter(None, map(str.split, gitattributes.splitlines()))
        for attribute in attributes
        if not pattern.startswith("#") and (value := attribute.replace("linguist-generated", "")) in values
    ]


def why_left_out(file: FileDiff, patterns: Sequence[tuple[str, bool]]) -> str | None:
    """Why the file is named instead of pasted, or None if it is pasted."""
    if file.is_binary:
        return "binary"
    declared = [is_generated for pattern, is_generated in patterns if _matches(file.path, pattern)]
    if declared[-1] if declared else _looks_generated(file):
        return "generated"
    return "deleted whole" if file.status == "deleted" and file.size > _LARGE else None


def split(files: Sequence[FileDiff], size: int = PART_SIZE) -> list[str]:
    """The diff in parts of about `size` characters. Nothing is dropped, and a file that fits in a part stays whole."""
    parts: list[list[str]] = [[]]
    room = size
    for file in files:
        for piece in _pieces(file, size):
            if len(piece) > room and parts[-1]:
                parts.append([])
                room = size
            parts[-1].append(piece)
            room -= len(piece)
    return ["".join(part).removesuffix("\n") for part in parts]


def _pieces(file: FileDiff, size: int) -> Iterator[str]:
    text = "".join(hunk.text for hunk in file.hunks)
    header, start = file.header, 0
    while len(text) - start > size:
        limit = start + size
        # Cut between hunks if possible, else between lines.
        end = text.rfind("\n@@ -", start + size // 2, limit) + 1 or text.rfind("\n", start + size // 2, limit) + 1
        yield header + text[start : end or limit] + ("" if end else "\n")
        header, start = f"{file.header}(continued from the previous part)\n", end or limit
    yield header + text[start:]


def _looks_generated(file: FileDiff) -> bool:
    if _GENERATED_NAME.search(file.path):
        return True
    # Anyone can write "generated" at the top of a file, so that hides it only when pasting would be a burden.
    return file.size > _LARGE and bool(
        _GENERATED_PLACE.search(file.path)
        or _GENERATED_NOTICE.search(file.hunks[0].text[:500])
        or file.size > 1000 * sum(hunk.text.count("\n") for hunk in file.hunks)
    )


def _matches(path: str, pattern: str) -> bool:
    if "/" not in pattern:
        return fnmatchcase(PurePosixPath(path).name, pattern)
    pattern = pattern.removeprefix("/")
    if "**" not in pattern:
        return path.count("/") == pattern.count("/") and fnmatchcase(path, pattern)
    return fnmatchcase(path, pattern) or fnmatchcase(path, pattern.replace("**/", ""))
