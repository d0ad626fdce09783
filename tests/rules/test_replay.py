"""What outlasts a resume, a withdrawn approval and the end of a run."""

import pytest

from undraft.rules import actions as a
from undraft.rules import events as e
from undraft.rules.calls import Payer
from undraft.rules.decide import Limits, decide
from undraft.rules.plans import Plan
from undraft.rules.pulls import PullRequest
from undraft.rules.remarks import Inheritance, Remark
from undraft.rules.run import Run
from undraft.rules.settings import Settings
from undraft.rules.stories.spec import Spec, Story
from undraft.rules.tickets import Place, Ticket

SPEC = Spec(source="stories", path="spec")
STORY = Story(id="1", title="A part", description="Build it.")
PULL = PullRequest(number=1, url="u", branch="topic", base="main", head="abc")
RESUMED = e.Resumed(settings=Settings(), passes_gate=True)


def run_with(*events, **more):
    place, payer = Place(forge="github", repository="host/o/r"), Payer(description="", billed=None, logged_in=True)
    ticket = Ticket.from_message("Fix it")
    started = e.RunStarted(
        id="a1", place=place, ticket=ticket, base="main", branch="topic", settings=Settings(), payer=payer, **more
    )
    return Run.from_journal([started, *events])


def heard(kind, text="Use decimals", **more):
    return e.Heard(remarks=(Remark(id=kind, kind=kind, by="p", text=text, **more),))


@pytest.mark.parametrize("unread", [[], [heard("comment", number=1)]])
def test_a_resume_passes_no_checkpoint_over_an_unread_comment(unread):
    pause = (e.CheckpointPause(reason="the plan"), e.Parked(gate="checkpoint", reason="the plan"))

    run = run_with(e.StoryPicked(story=STORY, baseline="abc"), *pause, *unread, RESUMED, spec=SPEC)

    assert bool(run.stories.checkpoint) == bool(unread)


def test_a_withdrawn_approval_ends_the_wait_for_a_merge():
    approved = (e.Approved(by="p", commit="abc"), e.BecameReady(), e.Parked(gate="merge", reason="refused"))

    run = run_with(*approved, e.Held(reason="withdrawn", said_at=0), pull=PULL)

    assert decide(run, Limits(), 0) == a.ReadCi()


def test_notes_for_a_plan_and_unread_replies_from_the_terminal_are_owed_to_the_next_run():
    planned = (e.Planned(plan=Plan(plan="p", criteria=("c",))), e.Instructed(by="p", text="Replan", changes_plan=True))

    run = run_with(*planned, heard("reply"), heard("comment", "It is heard again", number=1))

    assert run.bequest.owed == ("Replan", "Use decimals")


def test_what_is_owed_when_no_story_is_left_goes_to_the_implementer():
    inheritance = Inheritance(owed=("Rename it",))

    run = run_with(e.SpecTakenIn(), e.StoriesEnded(commit="abc"), spec=SPEC, pull=PULL, inheritance=inheritance)

    assert (decide(run, Limits(), 0), run.unit.task.instructions) == (a.Implement(), ("Rename it",))


def test_the_spec_alone_is_no_work_for_the_whole_pull_request():
    run = run_with(e.SpecTakenIn(seen={"spec/SPEC.md": "d"}), e.StoriesEnded(commit="abc"), spec=SPEC)

    assert not run.stories.is_proof_of_work(["spec/SPEC.md", "spec/stories.yaml", "spec/stories/1-part.md"])
    assert run.stories.is_proof_of_work(["spec/SPEC.md", "part.py"])


@pytest.mark.parametrize("spec", [None, SPEC])
def test_files_that_may_hold_conflict_markers_are_inherited(spec):
    assert run_with(spec=spec, inheritance=Inheritance(conflicts=("app.py",))).unit.conflicts == ("app.py",)
