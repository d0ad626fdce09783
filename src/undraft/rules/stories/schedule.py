"""Which story comes next, as the files say."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

from undraft.rules.errors import InputError
from undraft.rules.settings import PlanMode
from undraft.rules.stories.board import STARTABLE, STATUSES, Board, number_of
from undraft.rules.stories.manifest import prefixes, read_manifest
from undraft.rules.stories.spec import Spec, Story
from undraft.rules.stories.story_file import StoryFile
from undraft.rules.text import one_line

_SENTINELS = ("unresolved", "ambiguous")


class Files(Protocol):
    """A tree of the repository."""

    def read(self, path: str) -> bytes | None: ...

    def names(self, folder: str) -> list[str]: ...


@dataclass(frozen=True)
class Standing:
    """What a story's files say of it."""

    story: Story
    status: str = "new"
    file: StoryFile | None = None
    """Its one file, or else its sentinel."""
    obstacle: str | None = None
    """Why the run must pause here."""

    @property
    def is_planned(self) -> bool:
        return self.status not in ("new", "draft")

    @property
    def pauses(self) -> set[str]:
        """Where its files would have the run wait for a person."""
        owed = {"block": self.obstacle, "spec_checkpoint": self.story.spec_checkpoint}
        return {name for name, is_owed in (owed | {"done_checkpoint": self.story.done_checkpoint}).items() if is_owed}


class Schedule:
    """Raises `InputError`, with the file, the line and the remedy, unless the listing is valid."""

    def __init__(self, spec: Spec, files: Files) -> None:
        self._spec, self._files = spec, files
        content = files.read(spec.listing)
        if content is None:
            raise InputError(f"{spec.listing} does not exist. Check the path, or create the file.")
        self.board = Board(spec.listing, content) if spec.is_sprint else None
        self.stories, self.notes = (
            (self.board.stories, self.board.notes) if self.board else read_manifest(spec.listing, content)
        )
        self._names: dict[str, list[str]] = defaultdict(list)
        for name in sorted(files.names(spec.story_folder)):
            for prefix in prefixes(name) if name.lower().endswith(".md") else ():
                self._names[prefix].append(name)

    def find(self, name: str) -> Story:
        if self.board:
            return self.board.find(name, self._spec.scope.epic)
        for story in self.stories:
            if story.id.casefold() == name.strip().casefold():
                return story
        ids = one_line(", ".join(story.id for story in self.stories))
        raise InputError(f'{self._spec.listing} has no story "{name}". Its ids are: {ids}.')

    def in_scope(self) -> list[Story]:
        scope = self._spec.scope
        if scope.story is not None:
            return [self.find(scope.story)]
        stories = [story for story in self.stories if scope.epic in (None, story.epic)]
        if not stories:
            epics = one_line(", ".join(map(str, dict.fromkeys(story.epic for story in self.stories))))
            raise InputError(f"{self._spec.listing} has no story in epic {scope.epic}. Its epics are: {epics}.")
        return stories

    def owed(self, story: Story) -> Standing:
        """Of the story in hand, whose entry a person may have edited since it was picked."""
        if listed := next((one for one in self.stories if one.id.casefold() == story.id.casefold()), None):
            return self.standing(listed)
        raise InputError(
            f"story {story.id} is under way, but {self._spec.listing} no longer lists it. "
            "Put it back; or, to go on without it, cancel this run and start another"
        )

    def remaining(self, finished: Collection[str] = (), epic: int | None = None) -> Iterator[Standing]:
        """What is still to do, in order, obstacles included. On a board, `epic` is finished first."""
        stories, board, most = self.in_scope(), self.board, self._spec.scope.max_stories
        if board:
            stories = [story for story in stories if board.status(story.id) not in STATUSES[len(STARTABLE) :]]
            epics = {one: rank for rank, one in enumerate(dict.fromkeys([epic, *(story.epic for story in stories)]))}
            stories.sort(key=lambda story: epics[story.epic])
        taken = len(finished)
        for story in stories:
            if most is not None and taken >= most:
                return
            # On a board it is the board that says what is done.
            if story.id not in finished and ((standing := self.standing(story)).status != "done" or board):
                taken += 1
                yield standing

    def shortcuts(self, before: "Schedule", in_hand: Story, plan: PlanMode) -> Iterator[str]:
        """What was owed `before`, and would now be passed over without a word; and what would be paid for unasked."""
        listed = {story.id for story in before.stories}
        yield from (f"story {story.id} was added" for story in self.in_scope() if story.id not in listed)
        coming = {standing.story.id: standing for standing in self.remaining()}
        for was in before.remaining():
            name = f"story {was.story.id}"
            if was.story.id == in_hand.id:
                now = Standing(next((story for story in self.stories if story.id == in_hand.id), was.story))
                was = Standing(was.story)
            elif was.story.id in coming:
                now = coming[was.story.id]
            else:
                yield f"{name} would be skipped"
                continue
            yield from (f"{name} lost its {pause}" for pause in sorted(was.pauses - now.pauses))
            if now.is_planned and not was.is_planned and was.story.plan_mode(plan) != "none":
                yield f"{name} would start with no approval of its plan"

    def undone(self, finished: Collection[str]) -> Standing | None:
        """A story that this run finished, and that its file, or the board, no longer calls done."""
        for story in (story for story in self.stories if story.id in finished):
            if self.board and self.board.status(story.id) in STATUSES[len(STARTABLE) :]:
                continue
            standing = self.standing(story)
            if standing.obstacle:
                return standing
            if self.board:
                now = f"{self.board.place(story.id)} now says {self.board.status(story.id)}"
            elif standing.status != "done":
                now = f"{standing.file.path} now says {standing.status}" if standing.file else "its file is gone"
            else:
                continue
            remedy = "Resolve it to have it done again, or set it back to done and resume"
            return replace(standing, obstacle=f"story {story.id} was finished, but {now}. {remedy}")
        return None

    def standing(self, story: Story) -> Standing:
        if self.board and (status := self.board.status(story.id)) not in STATUSES:
            cause = "is blocked" if status == "blocked" else f'has the unknown status "{one_line(status, 40)}"'
            return Standing(story, status, None, f"story {story.id} {cause} in {self.board.place(story.id)}")
        files = self.files_of(story)
        if sentinel := next((file for file in files if self.is_sentinel(story, file)), None):
            cause = f"story {story.id} has the sentinel {sentinel.path}: {_condition(sentinel)}"
            return Standing(story, "sentinel", sentinel, cause)
        if files[1:]:
            paths = one_line(", ".join(file.path for file in files), 600)
            return Standing(
                story, "ambiguous", None, f"story {story.id} has several files; remove all but one: {paths}"
            )
        return self._read(story, files[0]) if files else Standing(story)

    def files_of(self, story: Story) -> list[StoryFile]:
        if not self.board:
            return self._open(self._names.get(story.id.casefold(), []))
        # The skill names its file after the story's number. One that is named by the key alone, and has no
        # frontmatter, is a description for the agent to read.
        numbered = self._names.get(f"spec-{number_of(story.id)}", [])
        keyed = [name for name in numbered if name == f"spec-{story.id}.md"]
        sentinels = self._open([f"{story.id}-{kind}.md" for kind in _SENTINELS])
        own = self._open(keyed or numbered) or [file for file in self._open([f"{story.id}.md"]) if file.status]
        return sentinels + own

    def is_sentinel(self, story: Story, file: StoryFile) -> bool:
        name = file.path.rpartition("/")[2].casefold()
        return any(name == f"{story.id.casefold()}-{kind}.md" for kind in _SENTINELS)

    def _open(self, names: list[str]) -> list[StoryFile]:
        paths = map(self._spec.story_path, names)
        return [StoryFile(path, content) for path in paths if (content := self._files.read(path)) is not None]

    @staticmethod
    def _read(story: Story, file: StoryFile) -> Standing:
        status = file.status
        if not file.is_stuck:
            return Standing(story, status, file)
        if status == "blocked":
            return Standing(story, status, file, f"story {story.id} is blocked: {_condition(file)} ({file.path})")
        cause = f'the unknown status "{one_line(status, 40)}"' if status else "no status in its frontmatter"
        return Standing(story, "unknown", file, f"story {story.id} has {cause} ({file.path})")


def _condition(file: StoryFile) -> str:
    return one_line(file.condition, 600) or "no blocking condition is given"
