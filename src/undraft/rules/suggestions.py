"""Set-up and CI commands that a repository's files point to."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

TELLING_FILES = ("Makefile", "package.json", "pyproject.toml")


@dataclass(frozen=True)
class Suggestion:
    setup: tuple[str, ...] = ()
    ci: tuple[str, ...] = ()


def suggest(paths: Sequence[str], texts: Mapping[str, str]) -> Suggestion:
    """`paths` are all tracked files, and `texts` holds those of `TELLING_FILES` that exist."""
    files = set(paths)
    found = [*_python(files, texts), *_node(files, texts), *_compiled(files)]
    setup = tuple(command for suggestion in found for command in suggestion.setup)
    ci = tuple(command for suggestion in found for command in suggestion.ci)
    targets = [name for name in ("lint", "check", "test") if re.search(rf"^{name}:", texts.get("Makefile", ""), re.M)]
    return Suggestion(setup, ci or tuple(f"make {target}" for target in targets))


def _python(files: set[str], texts: Mapping[str, str]) -> Iterator[Suggestion]:
    project = texts.get("pyproject.toml", "")
    has_tests = any(re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path) for path in files)
    if not project and not has_tests:
        return
    tools = [
        *(["ruff check ."] if "[tool.ruff" in project or "ruff.toml" in files else []),
        *(["pytest"] if has_tests else []),
    ]
    if "uv.lock" in files:
        yield Suggestion(("uv sync --all-extras",), tuple(f"uv run {tool}" for tool in tools))
    elif "poetry.lock" in files:
        yield Suggestion(("poetry install",), tuple(f"poetry run {tool}" for tool in tools))
    elif tools:
        wanted = [tool.split()[0] for tool in tools]
        wanted += [f"-r {name}" for name in ("requirements.txt", "requirements-dev.txt") if name in files]
        wanted += ["-e ."] if "[project]" in project or "setup.py" in files else []
        setup = ("python3 -m venv .venv", f".venv/bin/pip install -q {' '.join(wanted)}")
        yield Suggestion(setup, tuple(f".venv/bin/python -m {tool}" for tool in tools))


def _node(files: set[str], texts: Mapping[str, str]) -> Iterator[Suggestion]:
    with suppress(KeyError, ValueError, TypeError, AttributeError):
        scripts = json.loads(texts["package.json"])["scripts"]
        names = [name for name in ("lint", "typecheck", "test") if "no test" not in scripts.get(name, "no test")]
        locks = {
            "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
            "yarn.lock": "yarn install",
            "package-lock.json": "npm ci",
        }
        install = next((command for lock, command in locks.items() if lock in files), "npm install --no-package-lock")
        yield Suggestion((install,), tuple(f"{install.split()[0]} run {name}" for name in names))


def _compiled(files: set[str]) -> Iterator[Suggestion]:
    commands = {
        "Cargo.toml": ("cargo test",),
        "go.mod": ("go vet ./...", "go test ./..."),
        "gradlew": ("./gradlew check",),
        "pom.xml": ("mvn -B verify",),
    }
    yield from (Suggestion(ci=ci) for name, ci in commands.items() if name in files)
