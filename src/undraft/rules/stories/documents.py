"""Reading YAML as nodes, which keep each value's line and its spelling: `010` stays `010`."""

from typing import cast

import yaml

from undraft.rules.decoding import decode
from undraft.rules.errors import InputError

MAX_BYTES = 20_000_000
_DEEPEST = 50
_REMEDIES = {
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace the no-break space on or above that line with a plain one.",
    "```": "Remove the Markdown fence.",
    "<<<<<<<": "Resolve the merge conflict.",
    "": "Check the indentation, and put text that holds a colon in quotes.",
}


def listing_text(path: str, content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 1_000_000} MB. Split it.")
    return decode(path, content)


def compose(path: str, text: str) -> yaml.Node | None:
    try:
        _require_shallow(path, text)
        documents = [node for node in yaml.compose_all(text, yaml.CSafeLoader) if not is_null(node)]
    except yaml.MarkedYAMLError as error:
        # A key with no colon, or a quote left open, is noticed only lines after its cause.
        is_earlier = error.context in ("while scanning a simple key", "while scanning a quoted scalar")
        mark = error.context_mark if is_earlier else error.problem_mark
        line = mark.line if mark else 0
        near = "\n".join(text.splitlines()[max(0, line - 1) : line + 1])
        remedy = next(remedy for sign, remedy in _REMEDIES.items() if sign in near)
        raise InputError(f"{path}, line {line + 1}: not valid YAML ({error.problem}). {remedy}") from error
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: {error.reason}. Remove it, or save the file as UTF-8.") from error
    if documents[1:]:
        raise fault(path, documents[1], "a second YAML document starts here. Remove the `---` above it.")
    return documents[0] if documents else None


def _require_shallow(path: str, text: str) -> None:
    """The composer recurses in C, where too deep a file would end the process."""
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise InputError(f"{path} is nested more than {_DEEPEST} levels deep. Flatten it.")


def fault(path: str, node: yaml.Node, problem: str) -> InputError:
    return InputError(f"{path}, line {line_of(node)}: {problem}")


def line_of(node: yaml.Node) -> int:
    return cast(int, node.start_mark.line) + 1


def is_null(node: yaml.Node) -> bool:
    return node.tag.endswith(":null")


def spelling(node: yaml.Node) -> str:
    """A scalar as it was written, trimmed. Nothing, for a list or a mapping."""
    return node.value.strip() if isinstance(node, yaml.ScalarNode) else ""
