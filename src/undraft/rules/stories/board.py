"""sprint-status.yaml: epics and stories with their statuses. It is edited by line, so that its comments stay."""

import re
from datetime import datetime

import yaml

from undraft.rules.decoding import codec_of
from undraft.rules.errors import InputError
from undraft.rules.stories.documents import compose, fault, line_of, listing_text, spelling
from undraft.rules.stories.spec import Story
from undraft.rules.text import count, one_line

STATUSES = ("backlog", "ready-for-dev", "in-progress", "review", "done")
STARTABLE = STATUSES[:2]
_ALIASES = {"drafted": "ready-for-dev", "contexted": "in-progress"}
_STORY = re.compile(r"(?P<number>(?P<epic>[0-9]{1,9})-[0-9]+[a-z]?)-(?P<slug>[^\s/]{1,200})")
_EPIC = re.compile(r"epic-[0-9]+(-retrospective|-retro-item-[0-9]+-\S+)?")
_YAML_LINE = re.compile(r"(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n)")
_DATES = {r"\d{4}-\d\d-\d\d": "%Y-%m-%d", r"\d\d-\d\d-\d{4}": "%m-%d-%Y", r"(?<=[ T])\d\d:\d\d": "%H:%M"}
_KEY_FORM = "A story's key looks like 1-2-user-login."


def number_of(key: str) -> str:
    """`3-1` for `3-1-user-login`."""
    return "-".join(key.split("-")[:2])


class Board:
    def __init__(self, path: str, content: bytes) -> None:
        self._path, self._codec, self._text = path, codec_of(content), listing_text(path, content)
        root = compose(path, self._text)
        self._top = self._mapping(root) if isinstance(root, yaml.MappingNode) else {}
        entries = self._top.get("development_status")
        if not isinstance(entries, yaml.MappingNode):
            where = f"{path}, line {line_of(entries) if entries else 1}"
            raise InputError(f"{where}: no `development_status` mapping. Add one, with a `KEY: STATUS` for each story.")
        self._entries = self._mapping(entries)
        self.stories = [
            Story(id=key, title=found["slug"].replace("-", " "), epic=int(found["epic"]))
            for key in self._entries
            if (found := _STORY.fullmatch(key))
        ]
        strays = [key for key in self._entries if not _STORY.fullmatch(key) and not _EPIC.fullmatch(key)]
        named = ", ".join(f"{one_line(key, 60)} (line {line_of(self._entries[key])})" for key in strays[:10])
        unfit = f"Fitting no rule, and never run: {count(len(strays), 'key')}: {named}{', …' if strays[10:] else ''}."
        if not self.stories:
            raise fault(path, entries, " ".join(["no story was recognised.", *([unfit] if strays else []), _KEY_FORM]))
        self.notes = [f"{path}: {unfit} {_KEY_FORM}"] if strays else []

    def status(self, key: str) -> str:
        written = spelling(self._entries[key]).lower()
        return _ALIASES.get(written, written)

    def place(self, key: str) -> str:
        return f"{self._path}, line {line_of(self._entries[key])}"

    def find(self, name: str, epic: int | None) -> Story:
        """By its key, `3-1`, `3.1`, its number within `epic`, or a part of its slug."""
        wanted = name.strip().casefold()
        number = f"{epic}-{wanted}" if re.fullmatch(r"[0-9]+[a-z]?", wanted) else wanted.replace(".", "-")
        if wanted.isdigit() and epic is None:
            raise InputError(f"--story {name} needs its epic. Write it as EPIC-{name}, or add --epic.")
        found = (
            [story for story in self.stories if story.id.casefold() == wanted]
            or [story for story in self.stories if number_of(story.id) == number]
            or [story for story in self.stories if wanted and wanted in story.id.casefold().split("-", 2)[2]]
        )
        if not found:
            raise InputError(f"{self._path} has no story {name}. See the stories with --dry-run.")
        within = [story for story in found if epic in (None, story.epic)]
        if not within:
            raise InputError(f"{self.place(found[0].id)}: {found[0].id} is not in epic {epic}. Leave out --epic.")
        if within[1:]:
            keys = one_line(", ".join(story.id for story in within))
            raise InputError(f"--story {name} fits several stories of {self._path}: {keys}. Give a whole key.")
        return within[0]

    def advanced(self, story: Story, status: str, now: datetime) -> bytes:
        """The file with the story moved forward to `status`, and its epic begun."""
        wanted = {story.id: status, f"epic-{story.epic}": "in-progress"}
        edits = {
            self._entries[key]: new
            for key, new in wanted.items()
            if key in self._entries and _rank(self.status(key)) < _rank(new)
            if key == story.id or self.status(key) in STARTABLE
        }
        if edits and (updated := self._top.get("last_updated")) and _is_one_line(updated):
            edits[updated] = re.sub("|".join(_DATES), lambda old: _refreshed(old, now), spelling(updated), count=2)
        lines = _YAML_LINE.split(self._text)
        for node in sorted(edits, key=lambda node: node.start_mark.column, reverse=True):
            line, start, end = lines[node.start_mark.line], node.start_mark.column, node.end_mark.column
            old = spelling(node)
            if not _is_one_line(node) or line[start:end].strip("'\" ") != old:
                raise fault(self._path, node, "this value cannot be edited in place. Write it as one plain word.")
            new = line[start:end].replace(old, edits[node], 1) if old else f" {edits[node]}"
            lines[node.start_mark.line] = line[:start] + new + line[end:]
        return "".join(lines).encode(self._codec)

    def _mapping(self, node: yaml.MappingNode) -> dict[str, yaml.Node]:
        found: dict[str, yaml.Node] = {}
        for key, value in node.value:
            other = found.setdefault(spelling(key), value)
            if other is not value and spelling(key) not in ("last_updated", "generated"):
                problem = f"`{one_line(spelling(key), 60)}` is already on line {line_of(other)}. Remove one."
                raise fault(self._path, key, problem)
        return found


def _rank(status: str) -> int:
    return STATUSES.index(status) if status in STATUSES else -1


def _is_one_line(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.start_mark.line == node.end_mark.line


def _refreshed(old: re.Match[str], now: datetime) -> str:
    return next(
        now.strftime(form) for pattern, form in _DATES.items() if re.compile(pattern).match(old.string, old.start())
    )
