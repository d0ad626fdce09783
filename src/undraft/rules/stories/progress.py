"""How far a run has come through its stories, as its journal tells it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from undraft.rules import events as e
from undraft.rules.plans import Plan, Planning
from undraft.rules.stories.spec import Spec, Story
from undraft.rules.units import Head, Unit


@dataclass
class Progress:
    spec: Spec
    units: list[Unit]
    """The run's own list: an empty unit, then one for each story, then one for the whole pull request."""
    owes_intake: bool = True
    """A person may have changed the workspace, the branch or the checkout."""
    seen: dict[str, str] = field(default_factory=dict)
    """The digest of each of the checkout's files, as it was last taken in."""
    checkpoint: e.CheckpointPause | None = None
    block: e.StoryBlocked | None = None
    to_rearm: Story | None = None
    notes: list[str] = field(default_factory=list)
    """What people said for a story that is yet to be picked."""
    is_complete: bool = False

    @property
    def unit(self) -> Unit:
        return self.units[-1]

    @property
    def finished(self) -> list[Story]:
        return [unit.story for unit in self.units if unit.story and unit.is_finished and not unit.is_redone]

    @property
    def is_between(self) -> bool:
        """No story is in hand, and there may be another."""
        return not self.is_complete and (not self.unit.story or self.unit.is_finished)

    @property
    def brief(self) -> str:
        """What the work in hand is judged against."""
        where = f"`{self.spec.path}`"
        if story := self.unit.story:
            return (
                f"{story.text}\n\nThis is one story of {where}. The others are done separately. "
                f"Its plan and its acceptance criteria are in `{self.spec.file_pattern(story)}`."
            )
        titles = [f"- Story {story.id}: {story.title}" for story in self.finished]
        return "\n".join(
            [
                f"# Stories of {where}\n",
                *titles,
                f"\nThe change is these stories together, each planned in `{self.spec.story_folder or '.'}`. "
                "They must work as a whole. Stories that are not listed here are no part of it.",
            ]
        )

    @property
    def judged_units(self) -> list[Unit]:
        """The story in hand, or at the end all those of this run."""
        return [self.unit] if self.unit.story else [unit for unit in self.units if unit.story]

    def is_proof_of_work(self, changed: Iterable[str]) -> bool:
        taken_in = [unit.taken_in for unit in self.judged_units] or [set(self.seen)]
        return not all(map(self.spec.is_bookkeeping, set(changed).difference(*taken_in)))

    def apply(self, event: e.Event, head: Head | None, *, was_at_rest: bool) -> None:
        unit = self.unit
        self.owes_intake |= was_at_rest and isinstance(
            event, e.Resumed | e.Instructed | e.CheckpointPassed | e.Resolved
        )
        match event:
            case e.SpecTakenIn():
                self.owes_intake, unit.conflicts = False, ()
                self.seen |= event.seen
                unit.taken_in |= event.seen.keys()
                if event.adds_stories:
                    self.is_complete = False
                    self.notes += unit.task.instructions if unit.task else ()
                    unit.task = None
            case e.StoryPicked():
                task = e.Task(kind="story", instructions=tuple(self.notes))
                since = None if event.is_alone else event.baseline
                self._begin(Unit(task, story=event.story, baseline=event.baseline, since=since), head)
                self.unit.instructions, self.notes = self.notes, []
            case e.StoryRevised():
                unit.story = event.story
            case e.PlanOwed():
                unit.planning = Planning(is_owed=True, notes=unit.planning.notes)
            case e.PlanHalt():
                # The story's file holds its criteria too, so the plan has no list of its own.
                unit.planning.take(Plan.model_construct(plan=event.plan, criteria=()))
                unit.rejections, unit.has_run_ahead = [], event.has_run_ahead
            case e.CheckpointPause():
                self.checkpoint = event
            case e.CheckpointPassed():
                self.pass_checkpoint()
            case e.PlanAccepted():
                unit.planning = Planning()
            case e.StoryBlocked():
                self.block, self.owes_intake = event, False
            case e.Resolved():
                self._resolve(event.note, head)
            case e.StoryRearmed():
                self.to_rearm = None
                for earlier in self.units:
                    earlier.is_redone |= earlier.is_finished and bool(earlier.story and earlier.story.id == event.story)
            case e.Instructed():
                self.checkpoint = self.block = None
                if unit.planning.is_owed:
                    unit.question, unit.rejections = None, []
                unit.is_finished &= self.is_complete
            case e.StoryFinished():
                unit.is_finished = True
            case e.StoriesEnded():
                self.is_complete = True
                if unit.since or not unit.story:
                    self._begin(Unit(None, baseline=event.commit), head)
                # No story is left to take them along.
                while self.notes:
                    self.unit.instruct(self.notes.pop(0), head)

    def pass_checkpoint(self) -> None:
        self.checkpoint = None
        if self.unit.planning.is_owed:
            # From here on the plan is the story's file, which a person may have edited.
            self.unit.planning = Planning()
        else:
            self.unit.has_passed_checkpoint = True

    def _begin(self, unit: Unit, head: Head | None) -> None:
        """A review or an approval of one story says nothing of the next, or of the whole."""
        self.units.append(unit)
        if head:
            head.review = head.approved_by = None

    def _resolve(self, note: str, head: Head | None) -> None:
        self.to_rearm = (self.block and self.block.story) or self.to_rearm
        self.block, self.unit.rejections, self.unit.revisions = None, [], 0
        if note and self.is_between:
            self.notes.append(note)
        elif note:
            self.unit.instruct(note, head)
