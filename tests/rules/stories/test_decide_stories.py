"""The random world of `test_decide`, with stories in it."""

import pytest

from tests.rules.test_decide import FAILED, Simulation
from undraft.rules import actions as a
from undraft.rules import events as e
from undraft.rules.answers import Work
from undraft.rules.ci.verdict import Verdict
from undraft.rules.remarks import Remark
from undraft.rules.run import Run
from undraft.rules.settings import CiSettings
from undraft.rules.stories.spec import Spec, Story


class StoriesSimulation(Simulation):
    def __init__(self, seed):
        super().__init__(seed)
        start, toss = self.run.start, lambda: self.dice.random() < 0.3
        settings = start.settings.model_copy(update={"ci": CiSettings(commands=("test",) if toss() else ())})
        self.run = Run(start.model_copy(update={"spec": Spec(source="stories", path="spec"), "settings": settings}))
        self.stories = [
            Story(id=str(number), title="t", spec_checkpoint=toss(), done_checkpoint=toss())
            for number in range(self.dice.randint(1, 3))
        ]
        self.planned, self.built, self.vouched, self.checked, self.seen_whole = set(), set(), set(), set(), set()
        self.needs_word, self.paused_after = set(), set()

    def add(self, *events):
        for event in events:
            run, story = self.run, self.run.unit.story
            is_word = isinstance(event, e.CheckpointPassed) or (isinstance(event, e.Resumed) and event.passes_gate)
            if is_word and run.shown and run.shown.gate == "checkpoint":
                self.needs_word.discard(story.id)
                self.paused_after |= {story.id} & self.vouched
            if isinstance(event, e.StoryFinished):
                assert story.id in self.built and self.tip in (self.earned & self.passed) | self.approved
                assert self.tip in self.checked | self.approved or not run.settings.ci.commands
                self.vouched.add(story.id)
            if isinstance(event, e.StoryPicked) and story:
                assert story.id in self.vouched and (story.id in self.paused_after or not story.done_checkpoint)
            if isinstance(event, e.StoriesEnded) and self.stories[1:]:
                self.approved.clear()  # An approval of one story is none of the whole.
            super().add(event)

    def interfere(self):
        if self.dice.random() < (0.5 if self.run.stories.block else 0.05):
            return self.add(e.Heard(remarks=(Remark(id=str(self.now), kind="resolve", by="p", at=self.now),)))
        return super().interfere()

    def perform(self, action):
        run, choice = self.run, self.dice.choice
        match action:
            case a.TakeIn():
                return [choice([e.SpecTakenIn()] * 9 + [e.StoryBlocked(reason="conflict")])]
            case a.Rearm():
                return [e.StoryRearmed(story="")]
            case a.Pick():
                return [self.pick()]
            case a.Dispatch():
                return [self.dispatch(run.unit.story)]
            case a.Check():
                verdict = Verdict(
                    commit=self.tip, **choice([{"status": "green"}] * 3 + [{"status": "red", "failed": FAILED}])
                )
                self.checked |= {self.tip} if verdict.passes else set()
                return [e.Checked(verdict=verdict)]
            case a.Review() if run.unit.since is None:
                self.seen_whole.add(self.tip)
            case a.TryOutsideDraft() | a.DeclareReady() | a.Merge():
                assert self.vouched == {story.id for story in self.stories}
                assert self.tip in self.seen_whole | self.approved
        return super().perform(action)

    def pick(self):
        unit, finished = self.run.unit, self.run.stories.finished
        coming = [story for story in self.stories if story not in finished]
        if not coming:
            return e.StoriesEnded(commit=self.tip)
        if unit.story and unit.story.done_checkpoint and not unit.has_passed_checkpoint:
            return e.CheckpointPause(reason="done")
        if self.dice.random() < 0.1:
            return e.StoryBlocked(story=coming[0], reason="blocked")
        return e.StoryPicked(story=coming[0], baseline=self.tip or "base", is_alone=len(self.stories) == 1)

    def dispatch(self, story):
        assert self.is_draft
        if self.dice.random() < 0.25:
            mishaps = [e.AttemptRejected(reason="x"), e.QuestionAsked(question="q"), e.CapReached(reason="cap")]
            return self.dice.choice([*mishaps, e.StoryBlocked(story=story, reason="blocked")])
        if self.run.unit.planning.is_owed:
            self.planned.add(story.id)
            self.needs_word |= {story.id} if story.spec_checkpoint else set()
            return e.PlanHalt(story=story.id, plan="p")
        if self.run.plan_mode != "none" and story.id not in self.planned:
            return e.PlanOwed(story=story.id)
        assert story.id not in self.needs_word
        self.has_changes = True
        self.built.add(story.id)
        return e.Implemented(work=Work(status="done", summary="s"))

    def play(self):
        super().play()
        return super().play()


def test_no_story_or_checkpoint_is_skipped_and_ready_needs_a_review_of_the_whole():
    reached = set()
    for seed in range(400):
        try:
            reached |= StoriesSimulation(seed).play().reached
        except AssertionError as error:
            raise AssertionError(f"seed {seed}") from error

    assert reached >= {a.DeclareReady, a.TryOutsideDraft, a.Merge, a.Rearm, a.Check, a.Critique}


def test_a_finished_story_that_is_rearmed_is_owed_again():
    run, story = StoriesSimulation(0).run, Story(id="1", title="t")
    for _ in range(2):
        run.apply(e.StoryPicked(story=story, baseline="base", is_alone=False))
        run.apply(e.StoryFinished(story="1"))
        assert run.stories.finished == [story]
        run.apply(e.StoryRearmed(story="1"))
        assert not run.stories.finished and run.stories.is_between


@pytest.mark.parametrize("seed", range(10))
def test_a_journal_of_stories_read_back_from_json_gives_the_same_run(seed):
    run = StoriesSimulation(seed).play().run

    stored = Run.from_journal([type(event).model_validate_json(event.model_dump_json()) for event in run.events])

    assert stored == run and stored.stories == run.stories
