"""One commit gathers runs for several branches, and for events that have nothing to do with it."""

import pytest

from tests.rig.github.checks import NEVER, PASS, Job
from tests.rig.github.checks_timelines import FAIL

pytestmark = pytest.mark.anyio


def push(repo, commit, branch):
    with repo.github.lock:
        repo.git("update-ref", f"refs/heads/{branch}", commit)
        repo.notice_pushes(repo.github.me)


@pytest.mark.parametrize("is_for_main_alone", [False, True])
async def test_a_pass_on_one_branch_does_not_speak_for_a_push_to_another(ci, repo, story, wait, is_for_main_alone):
    first = ci.workflow(on="push", test=PASS)
    commit = repo.commit("topic", {"app.py": "new"})
    story.skip(600)
    first.is_silent = is_for_main_alone
    second = ci.workflow("Deploy", on="push", branches=("main",), test=PASS) if is_for_main_alone else first
    second.after, second.jobs = 6, {"test": Job(FAIL)}
    push(repo, commit, "main")
    assert (await wait(sha=commit)).status == "red"


async def test_a_second_branch_that_starts_nothing_passes_with_a_note(ci, repo, story, wait):
    workflow = ci.workflow(on="push", test=PASS)
    commit = repo.commit("topic", {"app.py": "new"})
    workflow.is_silent = True
    push(repo, commit, "main")
    story.skip(600)
    outcome = await wait(sha=commit, grace="2s")
    assert (outcome.status, story.elapsed >= 602, "ci.yml on main" in outcome.notes[0]) == ("green", True, True)


async def test_a_later_pass_elsewhere_does_not_hide_a_branchs_failure(ci, repo, story, wait):
    results = iter([FAIL, PASS])
    ci.workflow(on="push", test=lambda *_: next(results))
    push(repo, commit := repo.commit("main", {"app.py": "new"}), "copy")
    assert (await wait(sha=commit)).status == "red"


async def test_another_branchs_pull_request_does_not_speak_for_this_one(ci, repo, open_pull, wait):
    results = iter([PASS, FAIL])
    workflow = ci.workflow(test=lambda *_: next(results))
    push(repo, open_pull().head, "backport")
    workflow.after = 6
    assert (await wait(pr=repo.open_pull("backport").number)).status == "red"


@pytest.mark.parametrize("token", ["classic", "fine_grained"])
async def test_what_github_leaves_out_of_a_commits_status_is_only_a_note(github, ci, repo, wait, token):
    ci.workflow(on="push", test=PASS)
    commit = repo.commit("main", {"app.py": "new"})
    stale = ci.workflow("Stale", on="schedule", close=FAIL).start(commit)
    ci.workflow("Release", on="workflow_dispatch", publish=NEVER).start(commit)
    outcome = await wait(github.create_token(github.me, token), sha=commit)

    assert (outcome.status, outcome.passed) == ("green", ("test",))
    assert outcome.notes[-1].endswith("Release (workflow_dispatch, running), Stale (schedule, failed)")
    assert (await wait(run=stale.id)).status == "red"


@pytest.mark.parametrize("event", ["merge_group", "dynamic", "deployment_status", "workflow_dispatch"])
async def test_other_events_count_and_so_does_a_required_workflow(ci, repo, wait, tmp_path, event):
    if event == "workflow_dispatch":
        (tmp_path / "config.toml").write_text('[ci]\nrequired = ["Audit"]\n')
    ci.workflow("Audit", on=event, audit=FAIL).start(commit := repo.tip("main"))
    assert (await wait(sha=commit)).status == "red"


async def test_a_scheduled_run_on_an_earlier_head_is_not_expected_again(ci, repo, open_pull, story, wait):
    ci.workflow("Nightly", on="schedule", audit=FAIL).start(open_pull().head)
    repo.commit("topic", {"app.py": "newer"})
    assert (await wait(pr=1, grace="2s")).status == "no_ci"
