"""stories.yaml: a list of stories, in the order in which they run."""

import difflib
import re
from collections.abc import Iterator
from functools import cache

import yaml

from undraft.rules.errors import InputError
from undraft.rules.stories.documents import compose, fault, is_null, line_of, listing_text, spelling
from undraft.rules.stories.spec import Story
from undraft.rules.text import one_line
from undraft.rules.tickets import MAX_TICKET_CHARACTERS

_ID = re.compile(r"[A-Za-z0-9]+(-[A-Za-z0-9]+)*")
_LONGEST_ID = 100
_FLAGS = ("spec_checkpoint", "done_checkpoint")
_KEYS = ("id", "title", "description", "invoke_dev_with", *_FLAGS)


def read_manifest(path: str, content: bytes) -> tuple[list[Story], list[str]]:
    """The stories, and notes on keys that look misspelt."""
    root = compose(path, listing_text(path, content))
    if root is None or not root.value:
        raise InputError(f"{path}, line 1: it lists no stories. Add one, with an id, a title and a description.")
    if not isinstance(root, yaml.SequenceNode):
        raise fault(path, root, "the top level must be a list. Start each story with `- id:` at the left margin.")
    entries = [_Entry(path, node) for node in root.value]
    stories = [entry.story() for entry in entries]
    _require_distinct(path, stories, entries)
    return stories, [note for entry in entries for note in entry.misspellings()]


def prefixes(name: str) -> Iterator[str]:
    """The ids that a file with this name would belong to: `3` and `3-2` for `3-2-login.md`."""
    return (name[: dash.start()].casefold() for dash in re.finditer("-", name))


class _Entry:
    def __init__(self, path: str, node: yaml.Node) -> None:
        if not isinstance(node, yaml.MappingNode):
            raise fault(path, node, "a story must be a mapping. Give it an id, a title and a description.")
        self._path, self._node = path, node
        self.fields = self._fields(node)

    def story(self) -> Story:
        if status := self.fields.get("status"):
            raise fault(self._path, status, "`status` belongs in the story's own file. Remove it here.")
        story = Story(
            id=self._id(),
            title=" ".join(self._text("title", is_required=True).split()),
            description=self._text("description", is_required=True).strip(),
            invoke_dev_with=self._text("invoke_dev_with", is_required=False),
            spec_checkpoint=self._flag("spec_checkpoint"),
            done_checkpoint=self._flag("done_checkpoint"),
        )
        if len(story.text) > MAX_TICKET_CHARACTERS:
            raise fault(self._path, self._node, f"this story has over {MAX_TICKET_CHARACTERS:,} characters. Split it.")
        return story

    def misspellings(self) -> Iterator[str]:
        for key, node in self.fields.items():
            if key not in _KEYS and (meant := _nearest_key(key[:_LONGEST_ID])):
                yield f"{self._path}, line {line_of(node)}: `{key}` is ignored. Did you mean `{meant}`?"

    def _fields(self, node: yaml.MappingNode, *, may_merge: bool = True) -> dict[str, yaml.Node]:
        own: dict[str, yaml.Node] = {}
        for key, value in node.value:
            if spelling(key) in own:
                problem = f"`{one_line(spelling(key), 40)}` appears twice in one story. Remove one, or add the `- `."
                raise fault(self._path, key, problem)
            own[spelling(key)] = value
        if not (shared := own.pop("<<", None)):
            return own
        if not may_merge or not isinstance(shared, yaml.MappingNode):
            raise fault(self._path, shared, "`<<` can merge one plain mapping only. Write the keys out.")
        return self._fields(shared, may_merge=False) | own

    def _required(self, key: str) -> yaml.Node:
        node = self.fields.get(key)
        if node is None or is_null(node) or (isinstance(node, yaml.ScalarNode) and not spelling(node)):
            raise fault(self._path, node or self._node, f"this story has no `{key}`. Add one.")
        return node

    def _id(self) -> str:
        node = self._required("id")
        if not _ID.fullmatch(written := spelling(node)) or len(written) > _LONGEST_ID:
            remedy = f'Use at most {_LONGEST_ID} letters, digits and single dashes, as in "3-2".'
            raise fault(self._path, node, f'"{one_line(written, 40)}" is not a valid id. {remedy}')
        return written

    def _text(self, key: str, *, is_required: bool) -> str:
        node = self._required(key) if is_required else self.fields.get(key)
        if node is None or is_null(node):
            return ""
        if not isinstance(node, yaml.ScalarNode) or not node.tag.endswith(":str"):
            raise fault(self._path, node, f"`{key}` must be text. Put it in quotes.")
        return str(node.value)

    def _flag(self, key: str) -> bool:
        node = self.fields.get(key)
        if node is None or is_null(node):
            return False
        if not node.tag.endswith(":bool"):
            raise fault(self._path, node, f"`{key}` must be true or false, with no quotes.")
        return spelling(node).lower() in ("true", "yes", "on")


@cache
def _nearest_key(key: str) -> str | None:
    return next(iter(difflib.get_close_matches(key.lower(), _KEYS, 1, 0.8)), None)


def _require_distinct(path: str, stories: list[Story], entries: list[_Entry]) -> None:
    """A story's file is found by `<id>-*.md`, on file systems that may ignore case."""
    nodes: dict[str, yaml.Node] = {}
    for story, entry in zip(stories, entries, strict=True):
        if other := nodes.get(story.id.casefold()):
            problem = f'the id "{story.id}" is already used on line {line_of(other)}. Give each story its own.'
            raise fault(path, entry.fields["id"], problem)
        nodes[story.id.casefold()] = entry.fields["id"]
    for name, node in nodes.items():
        if other := next((nodes[prefix] for prefix in prefixes(name) if prefix in nodes), None):
            clash = f'the id "{spelling(node)}" starts with the id "{spelling(other)}" of line {line_of(other)}'
            raise fault(path, node, f"{clash}, so their files could not be told apart. Rename one.")
