"""An MCP server that lets a Codex reviewer read its checkout, and do nothing else.

Codex reads files only through its shell, which would also run the code under review. This file is copied into the
sandbox and run by a bare interpreter, so it imports only the standard library.
"""

import fnmatch
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

# Codex cuts the middle out of a tool's output once it passes about 10,000 bytes.
_MAX_CHARACTERS = 9_000
_LINE_CHARACTERS = 2_000


def read_file(path: str, first_line: int = 1) -> Iterator[str]:
    """Read a file of the checkout, with line numbers. For the rest of a long one, call again with first_line."""
    for number, line in islice(_lines(Path(path)), max(first_line - 1, 0), None):
        yield f"{number}: {line[:_LINE_CHARACTERS]}"


def list_files(glob: str = "*") -> Iterator[str]:
    """List the checkout's files whose paths match a glob, in which * also matches a slash."""
    for parent, folders, files in os.walk("."):
        folders[:] = sorted(set(folders) - {".git"})
        paths = (Path(parent, name) for name in sorted(files))
        yield from (str(path) for path in paths if fnmatch.fnmatch(str(path), glob) and not path.is_symlink())


def search(pattern: str, glob: str = "*") -> Iterator[str]:
    """Find the lines that match a Python regular expression, in the files whose paths match a glob."""
    expression = re.compile(pattern)
    for path in list_files(glob):
        for number, line in _lines(Path(path)):
            if "\0" in line:
                break
            if expression.search(line):
                yield f"{path}:{number}: {line[:_LINE_CHARACTERS]}"


_TOOLS: dict[str, tuple[Callable[..., Iterable[str]], dict[str, str], list[str]]] = {
    "read_file": (read_file, {"path": "string", "first_line": "integer"}, ["path"]),
    "list_files": (list_files, {"glob": "string"}, []),
    "search": (search, {"pattern": "string", "glob": "string"}, ["pattern"]),
}


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    if not path.resolve().is_relative_to(Path.cwd()):
        raise ValueError(f"{path} is outside the checkout")
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        yield from enumerate((line.rstrip("\r\n") for line in file), start=1)


def _use(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    text = ""
    try:
        for line in _TOOLS[name][0](**arguments):
            if len(text) + len(line) > _MAX_CHARACTERS:
                text += "[there is more]"
                break
            text += f"{line}\n"
    except (OSError, ValueError, TypeError, KeyError, RuntimeError, re.error) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    return {"content": [{"type": "text", "text": text.encode(errors="replace").decode() or "[nothing]"}]}


def _describe(name: str) -> dict[str, Any]:
    tool, types, required = _TOOLS[name]
    properties = {argument: {"type": kind} for argument, kind in types.items()}
    return {
        "name": name,
        "description": tool.__doc__,
        "inputSchema": {"type": "object", "properties": properties, "required": required},
        "annotations": {"readOnlyHint": True, "openWorldHint": False},
    }


def _reply(method: str, given: dict[str, Any]) -> dict[str, Any]:
    match method:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "checkout", "version": "1"}}
            return {"result": {"protocolVersion": "2025-06-18", **about}}
        case "tools/list":
            return {"result": {"tools": [_describe(name) for name in _TOOLS]}}
        case "tools/call":
            return {"result": _use(given["name"], given.get("arguments") or {})}
        case "ping":
            return {"result": {}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin.buffer):
        if "id" in request and "method" in request:
            reply = _reply(request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
