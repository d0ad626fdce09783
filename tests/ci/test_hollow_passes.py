"""Commits on which all that shows has passed, though the real tests have not."""

import re

import pytest

from tests.rig.github import ApiError
from tests.rig.github.checks import CANCELLED, NEVER, PASS, SKIPPED, Job
from tests.rig.github.checks_timelines import FAIL
from tests.rig.github.web import Response
from undraft.rules.ci.workflows import read_workflow

pytestmark = pytest.mark.anyio

EXPANSIONS = [("test", "test (3.11)"), ("test", "test / unit"), ("Test on ${{ matrix.os }}", "Test on macOS")]


def play(workflow, commit, **jobs):
    """One more run of the workflow, with these jobs alone."""
    usual, workflow.jobs = workflow.jobs, {}
    workflow.start(commit, **jobs)
    workflow.jobs = usual


@pytest.mark.parametrize("event", ["push", "pull_request_target"])
async def test_a_run_for_another_event_does_not_speak_for_a_filtered_workflow(ci, open_pull, wait, event):
    ci.workflow(paths=("**.py",), after=8, test=FAIL)
    ci.workflow("Labels", on=event, is_silent=True, label=PASS).start(open_pull().head)
    assert (await wait(pr=1)).status == "red"


async def test_an_instant_workflow_does_not_speak_for_a_filtered_one(ci, open_pull, wait):
    ci.workflow("Title", title=PASS)
    ci.workflow(paths=("**.py",), after=3, test=FAIL)
    open_pull()
    assert (await wait(pr=1)).status == "red"


async def test_a_bot_does_not_speak_for_a_filtered_push_workflow(ci, repo, wait):
    ci.status("license/cla")
    ci.workflow(on="push", branches=("main",), after=8, test=FAIL)
    assert (await wait(sha=repo.commit("main", {"app.py": "new"}))).status == "red"


async def test_a_pushed_commit_waits_for_the_pull_request_that_is_opened_next(ci, repo, story, wait):
    ci.workflow("Lint", on="push", lint=PASS)
    ci.workflow(test=FAIL)
    commit = repo.commit("topic", {"app.py": "new"})
    story.at(4, lambda: repo.open_pull("topic"))
    assert (await wait(sha=commit)).status == "red"


@pytest.mark.parametrize("target", ["pr", "sha"])
async def test_ci_that_ended_long_ago_gets_its_verdict_at_once(ci, repo, open_pull, story, wait, target):
    ci.app("dormant")
    ci.workflow(on="push", test=PASS)
    ci.workflow("Docs", paths=("docs/**",), is_silent=True, docs=FAIL)
    asked = open_pull().number if target == "pr" else repo.commit("main", {"app.py": "new"})
    story.skip(3600)
    assert (await wait(**{target: asked})).status == "green"
    assert story.elapsed < 3602


async def test_an_app_may_wake_when_an_old_commit_gets_a_pull_request(ci, repo, story, wait):
    ci.status("license/cla")
    ci.app("circleci", after=3608, test=FAIL)
    repo.commit("topic", {"app.py": "new"})
    story.skip(3600)
    assert (await wait(pr=repo.open_pull("topic").number)).status == "red"


@pytest.mark.parametrize(("skipped", "ran"), EXPANSIONS)
@pytest.mark.parametrize("result", [FAIL, CANCELLED])
async def test_skipping_a_whole_matrix_or_called_workflow_hides_nothing(ci, open_pull, wait, skipped, ran, result):
    workflow = ci.workflow(lint=PASS, **{ran: result})
    play(workflow, open_pull().head, lint=PASS, **{skipped: SKIPPED})
    assert [job.name for job in (await wait(pr=1)).failed] == [ran]


async def test_a_required_job_that_an_older_twin_passed_has_reported(ci, open_pull, wait):
    workflow = ci.workflow(lint=PASS, **{"test (3.11)": PASS})
    ci.required += ["test (3.11)"]
    play(workflow, open_pull().head, lint=PASS, test=SKIPPED)
    assert (await wait(pr=1, timeout="25s")).status == "green"


async def test_the_drafts_pass_does_not_stand_in_for_a_run_cancelled_before_its_tests(ci, open_pull, story, wait):
    workflow = ci.workflow(lint=PASS, test=Job(FAIL, only_outside_draft=True))
    pull = open_pull(draft=True)
    story.skip(300)
    workflow.is_silent = True
    pull.set_draft(False)
    play(workflow, pull.head, lint=CANCELLED)
    assert (await wait(pr=1)).status == "red"


@pytest.mark.parametrize("has_bot", [True, False])
async def test_a_workflow_that_every_push_starts_is_owed(ci, open_pull, wait, has_bot):
    ci.status("license/cla").is_silent = not has_bot
    ci.workflow(on="push", is_silent=True, test=FAIL)
    open_pull()
    assert (await wait(pr=1, grace="4s")).cause == "missing"


async def test_a_push_to_a_fork_owes_no_run_here(github, ci, repo, wait):
    ci.workflow(test=PASS)
    ci.workflow("Pushes", on="push", is_silent=True, lint=FAIL)
    repo.commit("topic", {"app.py": "theirs"}, by=(stranger := github.user("stranger")), fork=True)
    repo.open_pull("topic", by=stranger, fork=True)
    assert (await wait(pr=1, grace="4s")).status == "green"


async def test_a_history_that_the_token_cannot_see_excuses_no_workflow(github, ci, open_pull, wait):
    ci.status("license/cla")
    workflow = ci.workflow(test=FAIL)
    ci.add_history(3)
    workflow.is_silent = True
    token = github.create_token(github.me, "fine_grained")
    assert (await wait(token, pr=open_pull().number, grace="4s")).cause == "missing"


@pytest.mark.parametrize("kind", ["status", "app", "workflow"])
@pytest.mark.parametrize(("earlier", "status"), [(FAIL, "unfinished"), (PASS, "green")])
async def test_what_failed_on_the_last_head_must_report_again(ci, repo, open_pull, wait, kind, earlier, status):
    ci.status("license/cla")
    if kind == "status":
        reporter = ci.status("jenkins", earlier)
    else:
        reporter = ci.app("circleci", test=earlier) if kind == "app" else ci.workflow(paths=("**.py",), test=earlier)
    open_pull()
    reporter.is_silent = True
    repo.commit("topic", {"app.py": "again"})
    assert (await wait(pr=1, grace="4s")).status == status


@pytest.mark.parametrize(("is_silent", "status"), [(False, "red"), (True, "green")])
async def test_what_follows_a_long_ci_gets_a_short_while_after_it(ci, open_pull, story, wait, is_silent, status):
    ci.workflow(test=Job(takes=12))
    coverage = ci.status("codecov", FAIL, after=15)
    ci.add_history(1)
    coverage.is_silent = is_silent
    assert (await wait(pr=open_pull().number, grace="5s")).status == status
    assert story.elapsed < 19


@pytest.mark.parametrize("kind", ["app", "workflow"])
async def test_a_failed_check_counts_though_its_suite_says_success(ci, open_pull, wait, kind):
    getattr(ci, kind)("tests", test=PASS, report=Job(FAIL, is_posted=True))
    open_pull()
    assert [job.name for job in (await wait(pr=1)).failed] == ["report"]


async def test_a_passing_refusal_does_not_blind_the_wait_to_apps(github, ci, open_pull, story, wait):
    ci.workflow(test=Job(takes=6))
    ci.app("circleci", e2e=Job(FAIL, takes=5))
    open_pull()
    refusal = ApiError(403, "Your IP address is not permitted to access this resource").response()
    story.at(2, lambda: github.fail(refusal, "/check-suites"))
    assert (await wait(pr=1)).status == "red"


async def test_a_pass_in_which_nothing_ran_says_so(ci, open_pull, wait):
    ci.workflow(test=SKIPPED)
    open_pull()
    assert (await wait(pr=1)).notes == ("Every check was skipped, so nothing was tested",)


@pytest.mark.parametrize(("read", "times"), [("query Ci", 4), ("query CiHistory", 1)])
async def test_a_bot_does_not_speak_for_tests_when_a_query_is_too_costly(ci, github, open_pull, wait, read, times):
    ci.status("license/cla")
    ci.workflow(after=15, test=FAIL)
    open_pull()
    too_costly = {"data": None, "errors": [{"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Too costly."}]}
    github.fail(Response(200, too_costly), read, times=times)
    assert (await wait(pr=1)).status == "red"


@pytest.mark.parametrize("read", ["GET .*/branches/main", "query Ci", "GET .*/contents/"])
async def test_a_refusal_that_says_nothing_of_the_token_hides_no_expectation(ci, github, open_pull, wait, read):
    ci.status("license/cla")
    open_pull()
    github.fail(ApiError(403, "The organization has an IP allow list enabled").response(), read, times=9)
    assert (await wait(pr=1)).status == "unfinished"


@pytest.mark.parametrize(("edited", "is_alike"), [("continue-on-error: true", True), ("on: push", False)])
def test_only_an_edit_of_its_triggers_puts_a_workflow_in_doubt(edited, is_alike):
    text = "on: pull_request\njobs:\n  test:\n    continue-on-error: false\n"
    changed = re.sub(rf"(?<![\w-]){edited.partition(':')[0]}: .*", edited, text)
    assert read_workflow("ci.yml", text, "main").starts_like(read_workflow("ci.yml", changed, "main")) == is_alike


async def test_a_drafts_status_that_never_ends_is_said_to_perhaps_wait_for_ready(ci, open_pull, wait):
    ci.status("e2e", NEVER)
    open_pull(draft=True)
    assert "waits for the draft to end" in (await wait(pr=1, timeout="30s")).summary
