"""Edits that can turn CI green without fixing anything. Code finds them, so no model can overlook or hide one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from undraft.rules.review.diff import FileDiff
from undraft.rules.text import count, one_line

_MAX_FLAGS = 30
_PROSE = (".md", ".rst", ".txt", ".adoc")

_SOURCE_FILE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|swift|cs|c|cc|cpp|h|sh|ps1|sql|html)$")
_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|spec|e2e)/|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$|[._](test|spec)\.\w+$|Tests?\.\w+$"
)
_TEST = re.compile(
    r"""\s*(?:
      (?:async\ )?def\ (test\w*)
    | func\ (?:\([^)]*\)\ )?([Tt]est\w+)
    | (?:it|test|specify)(?:\.\w+)*[(\ ]\s*["'`]([^"'`]+)
    | (?:public\ )?function\ (test\w+)
    | (\#\[(?:\w+::)?test\b|@Test\b|@ParameterizedTest\b|\[(?:Fact|Theory|Test|TestMethod)\b)
    )""",
    re.VERBOSE,
)
_SKIP = re.compile(
    r"""
      \bmark\.(skip|skipif|xfail)\b | \bpytest\.(skip|xfail|importorskip)\( | \bcollect_ignore
    | @(unittest\.)?(skip|skipIf|skipUnless|expectedFailure)\b | \.skipTest\( | \bSkipTest\b
    | \b(it|test|describe|suite|context)\.(skip|skipIf|only|todo|fixme|failing)\b
    | ^\s*(xit|xtest|xdescribe|fit|fdescribe)[(\ ]\s*["'`] | ^\s*(skip|pending)(\s*$|[(\ ]\s*["'])
    | \b[tb]\.Skip(f|Now)?\( | \#\[ignore\b | @(Disabled|Ignore)\b | \[Ignore\b | \(Skip\s*= | markTestSkipped\(
    """,
    re.VERBOSE,
)
_CI_FILE = re.compile(
    r"\.github/(workflows|actions)/|\.(circleci|buildkite|woodpecker|ci)/|ci/|(.*/)?Jenkinsfile"
    r"|\.(gitlab-ci|travis|drone|pre-commit-config)\.ya?ml$|(azure|bitbucket)-pipelines\.ya?ml$"
)
_UNDRAFT_FILE = re.compile(r"\.undraft(\.toml$|/)")
_RUNNER_FILE = re.compile(
    r"(^|/)(pytest\.ini|tox\.ini|noxfile\.py|\.mocharc\.\w+|phpunit\.xml(\.dist)?"
    r"|(jest|vitest|playwright|cypress)\.config\.\w+)$"
)
_BUILD_FILE = re.compile(r"(^|/)(package\.json|pyproject\.toml|setup\.cfg|Makefile|[jJ]ustfile)$|(^|/)scripts/")
_RUNNER_LINE = re.compile(
    r'"test(:[\w-]+)?"\s*:|\b(addopts|testpaths|norecursedirs|testPathIgnorePatterns|fail_under)\b|--deselect\b'
    r"|\b(pytest|unittest|jest|vitest)(\s+[\w./$-]|\s*$)|\b(go|cargo|npm|yarn|pnpm|mvn|gradlew?|dotnet) test\b"
)


@dataclass(frozen=True)
class Flag:
    file: FileDiff
    text: str


def find_flags(files: Sequence[FileDiff]) -> list[Flag]:
    code = [file for file in files if not file.path.endswith(_PROSE)]
    # A test that only moved to another file is not deleted.
    added = Counter(name for file in code for name in _tests(file, "+"))
    flags = [Flag(file, one_line(text, 300)) for file in files for text in _settings_flags(file)]
    return flags + [Flag(file, one_line(text, 300)) for file in code for text in _test_flags(file, added)]


def list_flags(flags: Sequence[Flag]) -> tuple[str, ...]:
    texts = list(dict.fromkeys(flag.text for flag in flags))
    if len(texts) > _MAX_FLAGS:
        return (*texts[:_MAX_FLAGS], f"and {len(texts) - _MAX_FLAGS} more such edits")
    return tuple(texts)


def _settings_flags(file: FileDiff) -> Iterator[str]:
    paths = file.path, file.old_path
    if any(map(_UNDRAFT_FILE.match, paths)):
        yield f"Undraft's settings {file.status}: {file.path}"
    elif any(map(_CI_FILE.match, paths)):
        yield f"CI {file.status}: {file.path}"
    elif any(map(_RUNNER_FILE.search, paths)) or (
        file.status != "added"
        and _BUILD_FILE.search(file.path)
        and any(map(_RUNNER_LINE.search, file.lines("-") + file.lines("+")))
    ):
        yield f"Test command or settings changed: {file.path}"
    # One NUL in a comment is enough to keep a file out of the diff, and it still runs.
    if file.is_binary and file.status != "deleted" and _SOURCE_FILE.search(file.path):
        yield f"Source file that git takes for binary, so its change is not in the diff: {file.path}"


def _test_flags(file: FileDiff, added: Counter[str]) -> Iterator[str]:
    removed = Counter(_tests(file, "-"))
    deleted = removed - Counter({name: added[name] for name in removed})
    added.subtract(removed - deleted)
    was_test_file = _TEST_FILE.search(file.old_path)
    if was_test_file and file.status == "deleted" and (deleted or not removed):
        yield f"Test file deleted: {file.path}"
    elif deleted:
        yield f"{count(deleted.total(), 'test')} deleted from {file.path}: {', '.join(deleted)}"
    elif file.status == "renamed" and _is_collected(file.old_path) and not _is_collected(file.path):
        yield f"Test file renamed so that it may not run: {file.old_path} to {file.path}"
    for line in _skips(file, "+") - _skips(file, "-"):
        yield f"Skip added in {file.path}: {line}"


def _is_collected(path: str) -> bool:
    return bool(_TEST_FILE.search(path.rpartition("/")[2]))


def _tests(file: FileDiff, sign: str) -> list[str]:
    return [match[match.lastindex or 0] for line in file.lines(sign) if (match := _TEST.match(line[:500]))]


def _skips(file: FileDiff, sign: str) -> Counter[str]:
    return Counter(line.strip() for line in file.lines(sign) if _SKIP.search(line[:500]))
