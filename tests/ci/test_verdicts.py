"""The rules of the verdict, played on the test GitHub and read over HTTP."""

import pytest

from tests.rig.github.checks import BILLING, CANCELLED, LOST_RUNNER, NEVER, PASS, SKIPPED, Job
from tests.rig.github.checks_timelines import FAIL, TIMELINES, Stage

pytestmark = pytest.mark.anyio


def names(outcome):
    return [job.name for job in outcome.failed]


@pytest.mark.parametrize("timeline", TIMELINES, ids=lambda timeline: timeline.name)
async def test_each_timeline_gets_its_outcome_within_one_poll(timeline, github, repo, story, wait):
    github.checked = False  # The other tests hold the same replies to the schemas.
    timeline.play(Stage(repo, story.at))
    outcome = await wait(pr=repo.pulls[-1].number, grace="45s")
    ends = 45 if timeline.ends is None else timeline.ends

    assert outcome.status == timeline.status
    assert ends <= story.elapsed <= ends + 1.25


async def test_skipped_jobs_and_passing_statuses_are_green(ci, open_pull, wait):
    ci.workflow(test=PASS, deploy=SKIPPED)
    ci.workflow("Release", release=SKIPPED)
    ci.status("jenkins", takes=3)
    pull = open_pull()
    outcome = await wait(pr=1)
    assert (outcome.summary, outcome.commit) == ("Checks of acme/shop#1 passed", pull.head)
    assert outcome.passed == ("test", "jenkins")


async def test_red_names_every_failed_job_and_status(ci, open_pull, wait):
    ci.workflow(build=FAIL, lint=Job(FAIL, takes=3), docs=PASS)
    ci.status("jenkins", CANCELLED, takes=5)
    open_pull()
    assert (await wait(pr=1, fail_fast=False)).summary == "Checks of acme/shop#1 failed: build, lint, jenkins"


@pytest.mark.parametrize("kind", ["jobs", "suites", "statuses"])
async def test_a_failure_on_the_second_page_is_found(github, ci, open_pull, wait, kind):
    github.checked = False
    results = {f"check-{number}": PASS for number in range(101)} | {"last": FAIL}
    if kind == "jobs":
        ci.workflow(**results)
    for name, result in results.items() if kind != "jobs" else ():
        ci.status(name, result) if kind == "statuses" else ci.app(name, **{name: result})
    open_pull()
    assert names(await wait(pr=1)) == ["last"]


async def test_an_unknown_apps_empty_suite_holds_the_verdict_for_the_grace_only(ci, open_pull, story, wait):
    ci.workflow(test=PASS)
    ci.app("dormant")
    open_pull()
    assert ((await wait(pr=1)).status, story.elapsed) == ("green", 20)


async def test_an_app_that_wakes_within_the_grace_is_waited_for_beyond_it(ci, open_pull, wait):
    ci.workflow(test=PASS)
    ci.app("coverage", after=15, report=Job(FAIL, takes=15))
    open_pull()
    assert names(await wait(pr=1)) == ["report"]


async def test_two_empty_suites_in_the_past_do_not_prove_an_app_dormant(ci, open_pull, story, wait):
    ci.workflow(test=PASS)
    ci.app("dormant")
    ci.add_history(2)
    await wait(pr=open_pull().number)
    assert story.elapsed >= 20


async def test_what_usually_reports_is_given_up_after_the_grace_with_a_note(ci, open_pull, story, wait):
    ci.workflow(test=PASS)
    jenkins = ci.status("jenkins")
    ci.add_history(3)
    jenkins.is_silent = True
    outcome = await wait(pr=open_pull().number)
    assert (outcome.status, story.elapsed) == ("green", 20)
    assert outcome.notes == ("Usually reported, but not on this commit: jenkins",)


@pytest.mark.parametrize("source", ["protection", "ruleset", "user's settings", "repository's settings"])
async def test_a_required_check_that_never_reports_leaves_no_verdict(ci, repo, open_pull, wait, tmp_path, source):
    ci.workflow(test=PASS)
    settings = '[ci]\nrequired = ["security"]\n'
    if source == "user's settings":
        (tmp_path / "config.toml").write_text(settings)
    elif source == "repository's settings":
        repo.commit("main", {".undraft.toml": settings})
    else:
        (ci.required if source == "protection" else ci.required_by_ruleset).append("security")
    open_pull()
    outcome = await wait(pr=1, grace="3s", timeout="6s")
    assert (outcome.status, outcome.cause) == ("unfinished", "missing")
    assert "never reported: security. Likely causes" in outcome.summary


@pytest.mark.parametrize("kind", ["workflow", "status"])
async def test_a_head_that_gets_no_ci_after_one_that_did_is_no_pass(ci, repo, open_pull, wait, kind):
    reporter = ci.workflow(test=PASS) if kind == "workflow" else ci.status("jenkins")
    open_pull()
    reporter.is_silent = True
    repo.commit("topic", {"app.py": "again"}, "Tidy [skip ci]")
    outcome = await wait(pr=1, grace="5s")
    assert (outcome.status, outcome.cause) == ("unfinished", "missing")
    assert all(cause in outcome.summary for cause in ("GITHUB_TOKEN", "skip directive", "path filter"))


@pytest.mark.parametrize("options", [{"paths": ("docs/**",), "is_silent": True}, {"is_disabled": True}])
async def test_a_workflow_that_need_not_run_is_not_missed(ci, open_pull, wait, options):
    ci.workflow(test=PASS)
    ci.workflow("Docs", build=FAIL, **options)
    open_pull()
    assert (await wait(pr=1)).status == "green"


async def test_a_repositorys_first_workflow_is_awaited_before_github_lists_it(ci, open_pull, wait):
    ci.status("license/cla")
    ci.workflow(test=FAIL, after=8, is_new=True)
    open_pull()
    assert names(await wait(pr=1)) == ["test"]


@pytest.mark.parametrize(
    ("older", "newer", "status"),
    [
        (FAIL, PASS, "green"),
        (PASS, FAIL, "red"),
        (CANCELLED, PASS, "green"),
        (PASS, CANCELLED, "green"),
        (FAIL, CANCELLED, "red"),
        (FAIL, SKIPPED, "red"),
        (PASS, SKIPPED, "green"),
        (CANCELLED, SKIPPED, "red"),
        (CANCELLED, CANCELLED, "red"),
    ],
)
async def test_of_twin_runs_the_newest_that_really_ran_counts(ci, open_pull, wait, older, newer, status):
    ci.workflow(test=older).start(open_pull().head, test=newer)
    assert (await wait(pr=1)).status == status


async def test_a_twin_that_passes_by_skipping_the_failed_job_hides_nothing(ci, open_pull, wait):
    ci.workflow(lint=PASS, test=FAIL).start(open_pull().head, test=SKIPPED)
    assert names(await wait(pr=1)) == ["test"]


async def test_runs_for_two_events_are_not_twins(ci, open_pull, wait):
    ci.workflow(test=FAIL).start(open_pull().head, "push", test=PASS)
    assert (await wait(pr=1)).status == "red"


async def test_a_job_name_that_two_workflows_share_is_told_apart(ci, open_pull, wait):
    ci.workflow("Server", build=FAIL)
    ci.workflow("Client", build=PASS)
    open_pull()
    assert names(await wait(pr=1)) == ["Server / build"]


async def test_a_failure_that_the_workflow_allows_ends_no_wait(ci, open_pull, wait):
    ci.workflow(nightly=Job(FAIL, continue_on_error=True), test=Job(takes=5))
    open_pull()
    outcome = await wait(pr=1)
    assert (outcome.status, outcome.notes) == ("green", ("Failed, but the workflow allows that: nightly",))


async def test_a_conflict_that_arises_during_the_wait_is_never_green(ci, repo, open_pull, story, wait):
    ci.workflow(test=Job(takes=6))
    open_pull()
    story.at(5.5, lambda: repo.commit("main", {"app.py": "changed otherwise"}))
    assert (await wait(pr=1)).cause == "conflict"


async def test_a_lost_runner_is_red_and_says_that_a_rerun_may_pass(ci, open_pull, wait):
    ci.workflow(test=LOST_RUNNER)
    open_pull()
    outcome = await wait(pr=1)
    assert (outcome.status, outcome.notes) == ("red", ("Lost its runner, so a re-run may pass: test",))


async def test_a_pass_in_draft_says_that_more_may_start(ci, open_pull, wait):
    ci.workflow(lint=PASS, test=Job(FAIL, only_outside_draft=True))
    open_pull(draft=True)
    assert "more checks may start when it leaves draft" in (await wait(pr=1)).notes[-1]


async def test_a_wait_begun_just_after_leaving_draft_sees_the_tests_that_this_starts(ci, open_pull, story, wait):
    ci.workflow(after=6, lint=PASS, test=Job(FAIL, only_outside_draft=True))
    pull = open_pull(draft=True)
    story.skip(300)
    pull.set_draft(False)
    assert names(await wait(pr=1)) == ["test"]


@pytest.mark.parametrize(
    ("test", "status"), [(PASS, "green"), (FAIL, "red"), (NEVER, "unfinished"), (BILLING, "unfinished")]
)
async def test_a_fine_grained_token_reads_runs_and_says_what_it_cannot_see(github, ci, open_pull, wait, test, status):
    ci.workflow(build=PASS, test=Job(test, needs="build", gap=4))
    ci.status("jenkins")
    open_pull()
    outcome = await wait(github.create_token(github.me, "fine_grained"), pr=1, timeout="9s")

    assert outcome.status == status
    assert "cannot read checks" in outcome.notes[0]
    assert sum(request.path.endswith("/check-suites") for request in github.requests) == 1


async def test_a_job_that_fails_between_two_requests_of_one_look_still_has_its_log(github, ci, open_pull, story, wait):
    ci.workflow(test=Job(FAIL, takes=5))
    open_pull()
    story.drift = lambda: (
        5 * any(request.path.endswith(("/actions/runs", "/check-runs")) for request in github.requests)
    )
    (job,) = (await wait(pr=1)).failed
    assert FAIL in job.excerpt
