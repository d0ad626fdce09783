"""Courses that CI takes on a pull request, each with the right outcome. Tests and bench/wait.py both play them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from tests.rig.github.checks import BILLING, CANCELLED, PASS, SKIPPED, Job, ci_of
from tests.rig.github.faults import FaultKind
from tests.rig.github.pulls import Pull
from tests.rig.github.repo import Repo

FAIL = "FAILED tests/test_cart.py::test_total - assert 41 == 42"


class Stage:
    """`at(seconds, happening)` arranges for something to happen that long after the wait begins."""

    def __init__(self, repo: Repo, at: Callable[[float, Callable[[], object]], object]) -> None:
        self.repo, self.ci, self.at = repo, ci_of(repo), at

    def push(self, text: str = "changed") -> str:
        return self.repo.commit("topic", {"app.py": text})

    def open(self) -> Pull:
        self.push()
        return self.repo.open_pull("topic")

    def outage(self, kind: FaultKind, start: float, end: float) -> None:
        fault = self.repo.github.fail(kind, times=0)
        self.at(start, lambda: setattr(fault, "times", math.inf))
        self.at(end, lambda: setattr(fault, "times", 0))


@dataclass(frozen=True)
class Timeline:
    name: str
    status: str
    ends: float | None
    """When the outcome becomes certain. None when only the end of the grace can tell."""
    play: Callable[[Stage], object]


TIMELINES: list[Timeline] = []


def timeline(status: str, ends: float | None) -> Callable[[Callable[[Stage], object]], None]:
    return lambda play: TIMELINES.append(Timeline(play.__name__.replace("_", " "), status, ends, play))


@timeline("green", 14)
def two_jobs_pass(stage: Stage) -> None:
    stage.ci.workflow(lint=Job(takes=5), test=Job(takes=14))
    stage.open()


@timeline("red", 13)
def the_last_job_fails(stage: Stage) -> None:
    stage.ci.workflow(lint=Job(takes=5), test=Job(FAIL, takes=13))
    stage.open()


@timeline("green", 25)
def checks_show_up_late_and_pass(stage: Stage) -> None:
    stage.ci.workflow(after=20, test=Job(takes=5))
    stage.open()


@timeline("red", 40)
def a_quick_bot_passes_before_the_workflow_shows_up(stage: Stage) -> None:
    stage.ci.status("license/cla")
    stage.ci.workflow(after=40, test=FAIL)
    stage.open()


@timeline("red", 27)
def a_job_fails_after_a_gap_between_waves(stage: Stage) -> None:
    stage.ci.workflow(build=Job(takes=5), test=Job(FAIL, needs="build", gap=20, takes=2))
    stage.open()


@timeline("red", 58)
def a_workflow_waits_for_a_runner_beside_a_dormant_app(stage: Stage) -> None:
    stage.ci.app("dormant")
    stage.ci.workflow("Lint", lint=PASS)
    stage.ci.workflow(queued=58, test=FAIL)
    stage.open()


@timeline("green", 39)
def an_app_has_always_been_dormant(stage: Stage) -> None:
    stage.ci.app("dormant")
    stage.ci.workflow(test=Job(takes=39))
    stage.ci.add_history(3)
    stage.open()


@timeline("red", 33)
def an_outside_ci_that_always_reports_is_slow(stage: Stage) -> None:
    stage.ci.workflow(lint=Job(takes=3))
    stage.ci.status("jenkins", FAIL, after=30, takes=3)
    stage.ci.add_history(3)
    stage.open()


@timeline("red", 22)
def a_required_check_reports_late(stage: Stage) -> None:
    stage.ci.workflow(lint=Job(takes=3))
    stage.ci.status("security", FAIL, after=22)
    stage.ci.required += ["security"]
    stage.open()


@timeline("red", 0)
def a_workflow_file_is_broken(stage: Stage) -> None:
    stage.ci.workflow("Lint", lint=PASS)
    stage.ci.workflow("Broken")
    stage.open()


@timeline("red", 6)
def the_only_run_is_cancelled(stage: Stage) -> None:
    stage.ci.workflow(test=Job(CANCELLED, takes=6))
    stage.open()


@timeline("green", 12)
def a_cancelled_twin_follows_a_pass(stage: Stage) -> None:
    workflow = stage.ci.workflow(test=Job(takes=12))
    workflow.start(stage.open().head, after=2, test=CANCELLED)


@timeline("red", 8)
def a_skipped_twin_follows_a_failure(stage: Stage) -> None:
    workflow = stage.ci.workflow(test=Job(FAIL, takes=8))
    workflow.start(stage.open().head, after=3, test=SKIPPED)


@timeline("red", 9)
def two_workflows_have_a_job_of_one_name(stage: Stage) -> None:
    stage.ci.workflow("Server", build=Job(FAIL, takes=9))
    stage.ci.workflow("Client", after=1, build=Job(takes=3))
    stage.open()


@timeline("unfinished", 0)
def a_conflict_leaves_only_a_bot(stage: Stage) -> None:
    stage.ci.status("license/cla")
    stage.ci.workflow(test=PASS)
    stage.push()
    stage.repo.commit("main", {"app.py": "changed otherwise"})
    stage.repo.open_pull("topic")


@timeline("unfinished", 0)
def the_workflow_awaits_approval(stage: Stage) -> None:
    stage.ci.status("license/cla")
    stage.ci.workflow(test=PASS, needs_approval=True)
    stage.open()


@timeline("unfinished", 0)
def jobs_are_refused_for_billing(stage: Stage) -> None:
    stage.ci.workflow(test=BILLING)
    stage.open()


@timeline("red", 26)
def the_head_moves_and_the_new_one_fails(stage: Stage) -> None:
    stage.ci.workflow(test=Job(lambda files, _: FAIL if files["app.py"] == "worse" else PASS, takes=18))
    stage.open()
    stage.at(8, lambda: stage.push("worse"))


@timeline("green", 36)
def the_api_is_down_for_a_while(stage: Stage) -> None:
    stage.ci.workflow(test=Job(takes=36))
    stage.open()
    stage.outage("502", 6, 18)


@timeline("no_ci", None)
def the_repository_has_no_ci(stage: Stage) -> None:
    stage.open()
