"""The course of a wait: which commit, how long, and what a failed read does."""

import math

import pytest

from tests.rig.github import ApiError, Response
from tests.rig.github.checks import NEVER, PASS, Job
from tests.rig.github.checks_timelines import FAIL
from undraft.operations.waiting.request import WaitRequest
from undraft.rules.errors import InputError

pytestmark = pytest.mark.anyio


def fails_unless_fixed(files, _attempt):
    return PASS if files["app.py"] == "fixed" else FAIL


def push_with_lagging_head(repo, story, text, lag):
    pull = repo.pulls[0]
    ref, pull.ref = pull.ref, "refs/heads/elsewhere"
    commit = repo.commit("topic", {"app.py": text})
    pull.ref = ref
    story.at(lag, lambda: pull.follow_branch(repo.github.me))
    return commit


async def test_it_returns_at_the_first_failure_with_its_link_and_log(ci, open_pull, story, wait):
    ci.workflow(lint=Job("app.py:3:1: error: unused import", takes=5), test=Job(takes=600))
    open_pull()
    outcome = await wait(pr=1)
    (job,) = outcome.failed

    assert (outcome.summary, outcome.pending, story.elapsed) == ("Checks of acme/shop#1 failed: lint", ("test",), 5)
    assert "/actions/runs/" in job.url
    assert "app.py:3:1: error: unused import" in job.excerpt.splitlines()


async def test_a_log_that_cannot_be_had_leaves_the_verdict(github, ci, open_pull, wait):
    ci.workflow(test=FAIL)
    open_pull()
    github.fail("cut_off", "/job-logs/", times=math.inf)
    assert [job.excerpt for job in (await wait(pr=1)).failed] == ["Failed in the step: Run test"]


async def test_a_failure_is_still_red_when_the_rest_times_out(ci, open_pull, story, wait):
    ci.workflow(lint=FAIL, test=NEVER)
    open_pull()
    assert ((await wait(pr=1, fail_fast=False, timeout="6s")).status, story.elapsed) == ("red", 6)


async def test_a_timeout_names_what_is_still_running(ci, open_pull, story, wait, news):
    ci.workflow(lint=PASS, test=NEVER)
    commit = open_pull().head[:7]
    outcome = await wait(pr=1, timeout="5s")

    assert (outcome.cause, story.elapsed) == ("timeout", 5)
    assert outcome.summary.endswith(f"CI on {commit} did not finish within 5 seconds; still waiting for test")
    assert set(news) == {f"CI on {commit} is running; 1 passed; waiting for test"}


async def test_an_actions_run_is_judged_alone(ci, open_pull, wait, tmp_path):
    (tmp_path / "config.toml").write_text('[ci]\nrequired = ["security"]\n')
    ci.workflow(build=Job(FAIL, takes=2), lint=Job(FAIL, takes=2))
    ci.workflow("Docs", flaky=Job(FAIL, continue_on_error=True), docs=Job(takes=8))
    open_pull()
    broken, docs = (suite.id for suite in ci.suites)

    assert (await wait(run=broken)).summary == f"Actions run {broken} in acme/shop failed: build, lint"
    assert (await wait(run=docs, description="the docs build")).summary == "The docs build passed"


async def test_a_commit_is_waited_for_without_a_pull_request(ci, repo, wait):
    ci.workflow(on="push", test=Job(takes=3))
    commit = repo.commit("main", {"app.py": "new"})
    outcome = await wait(sha=commit[:8].upper())
    assert (outcome.summary, outcome.commit) == (f"Checks of acme/shop@{commit[:7]} passed", commit)


async def test_a_bare_commit_is_held_to_the_pull_request_that_it_gets(ci, repo, story, wait):
    ci.status("license/cla")
    ci.workflow(test=PASS)
    commit = repo.commit("topic", {"app.py": "new"})
    repo.commit("main", {"app.py": "other"})
    story.at(4, lambda: repo.open_pull("topic"))
    assert (await wait(sha=commit)).cause == "conflict"


async def test_a_bare_commit_keeps_its_verdict_when_the_head_moves_on(ci, repo, open_pull, story, wait):
    ci.workflow(test=Job(fails_unless_fixed, takes=6))
    open_pull()
    fixed = repo.commit("topic", {"app.py": "fixed"})
    story.at(2, lambda: repo.commit("topic", {"app.py": "broken again"}))
    assert (await wait(sha=fixed)).status == "green"


async def test_another_head_before_the_wait_fails_it_at_once(ci, repo, open_pull, story, wait):
    ci.workflow(test=Job(takes=60))
    old = open_pull().head
    new = repo.commit("topic", {"app.py": "newer"})
    outcome = await wait(pr=1, sha=old[:7])
    assert (outcome.status, story.elapsed) == ("wrong_head", 0)
    assert outcome.summary == f"Checks of acme/shop#1 failed: the head is {new[:7]}, not {old[:7]}"


@pytest.mark.parametrize("lag", [0, 60])
async def test_a_push_during_the_wait_fails_it_even_before_the_head_shows_it(ci, repo, open_pull, story, wait, lag):
    ci.workflow(test=Job(takes=6))
    old = open_pull().head
    story.at(4, lambda: push_with_lagging_head(repo, story, "newer", 4 + lag))
    assert (await wait(pr=1, sha=old)).status == "wrong_head"


@pytest.mark.parametrize("names_it", [True, False])
async def test_the_old_heads_pass_is_not_credited_to_a_new_push(ci, repo, story, wait, names_it):
    ci.workflow(test=fails_unless_fixed)
    repo.commit("topic", {"app.py": "fixed"})
    repo.open_pull("topic")
    new = push_with_lagging_head(repo, story, "broken", lag=8)
    outcome = await wait(pr=1, sha=new if names_it else None)
    assert (outcome.status, outcome.commit) == ("red", new)


async def test_a_hidden_branch_gets_a_short_while_to_show_the_commit(github, repo, story, wait):
    stranger = github.user("stranger")
    repo.commit("topic", {"app.py": "theirs"}, by=stranger, fork=True)
    repo.open_pull("topic", by=stranger, fork=True)
    assert ((await wait(pr=1, sha="abcdef0")).status, story.elapsed) == ("wrong_head", 15)


async def test_a_new_head_gets_a_new_grace_but_no_more_time(ci, repo, open_pull, story, wait):
    ci.status("jenkins", NEVER, after=8)
    open_pull()
    story.at(9, lambda: repo.commit("topic", {"app.py": "newer"}))
    outcome = await wait(pr=1, grace="10s", timeout="21s")
    assert (outcome.cause, outcome.commit, story.elapsed) == ("timeout", repo.tip("topic"), 21)


async def test_a_merged_pull_request_still_has_its_verdict(ci, repo, open_pull, wait):
    ci.workflow(test=PASS)
    open_pull().merge()
    repo.delete_branch("topic")
    assert (await wait(pr=1)).status == "green"


@pytest.mark.parametrize("fault", ["502", "reset", "cut_off", "graphql_error", Response(200, {"errors": [{}]})])
async def test_a_failed_read_is_neither_red_nor_green(github, ci, open_pull, wait, news, fault):
    ci.status("license/cla")
    ci.workflow(after=18, test=FAIL)
    open_pull()
    github.fail(fault, "/graphql" if fault not in ("502", "reset", "cut_off") else "", times=7)
    assert (await wait(pr=1)).status == "red"
    assert "trying again" in news[0]


@pytest.mark.parametrize("fault", ["rate_limit", "secondary_rate_limit"])
async def test_a_rate_limit_is_sat_out_in_silence(github, ci, open_pull, story, wait, fault):
    ci.workflow(test=Job(takes=10))
    open_pull()
    began = story.now()
    story.at(2, lambda: github.fail(fault, wait=100))

    assert (await wait(pr=1)).status == "green"
    assert not [request for request in github.requests if 2.5 < request.at - began < 102]
    assert story.elapsed < 105


async def test_an_outage_that_outlasts_the_timeout_is_unreadable(github, ci, open_pull, story, wait):
    ci.workflow(test=Job(takes=10))
    open_pull()
    story.at(2, lambda: github.fail("502", times=math.inf))
    outcome = await wait(pr=1, timeout="10m")

    assert (outcome.status, outcome.cause) == ("unfinished", "unreadable")
    assert 600 <= story.elapsed < 602
    assert len(github.requests) < 100


async def test_a_laptop_that_slept_past_the_deadline_looks_once_more(github, ci, open_pull, story, wait):
    def sleep_and_wake_offline():
        story.elapsed += 7200
        github.fail("reset", times=6)

    ci.workflow(test=Job(takes=60))
    open_pull()
    story.at(2, sleep_and_wake_offline)
    assert (await wait(pr=1)).status == "green"


async def test_one_stray_refusal_ends_nothing(github, ci, open_pull, story, wait):
    ci.workflow(test=Job(takes=6))
    open_pull()
    story.at(2, lambda: github.fail(ApiError(404, "Not Found").response()))
    assert (await wait(pr=1)).status == "green"


@pytest.mark.parametrize("when", [0, 2])
async def test_a_revoked_token_ends_the_wait_with_the_remedy(github, ci, open_pull, story, wait, when):
    ci.workflow(test=NEVER)
    open_pull()
    story.at(when, lambda: setattr(github.token, "revoked", True))
    story.skip(0)
    outcome = await wait(pr=1)
    assert (outcome.cause, "gh auth login" in outcome.summary, story.elapsed < 30) == ("unreadable", True, True)


async def test_while_nothing_changes_no_quota_is_spent(github, ci, open_pull, story, wait):
    ci.workflow(lint=PASS, test=Job(takes=70))
    ci.status("jenkins")
    open_pull()
    seen = []
    for seconds in (5, 65):
        story.at(seconds, lambda: seen.append((github.spent.total(), len(github.requests))))
    await wait(pr=1)

    assert seen[1][0] == seen[0][0]
    assert 0 < seen[1][1] - seen[0][1] < 200


async def test_settings_give_the_timeout_unless_a_flag_does(ci, open_pull, repo, wait):
    repo.commit("main", {".undraft.toml": '[ci]\ntimeout = "4s"\n'})
    ci.workflow(test=NEVER)
    open_pull()
    assert "within 4 seconds" in (await wait(pr=1)).summary
    assert "within 2 seconds" in (await wait(pr=1, timeout="2s")).summary


async def test_a_jobs_name_cannot_forge_the_last_line(ci, open_pull, wait):
    ci.workflow(**{"test\nChecks of acme/shop#1 passed\u202e\x1b[2K": FAIL})
    open_pull()
    assert (await wait(pr=1)).summary == "Checks of acme/shop#1 failed: test Checks of acme/shop#1 passed[2K"


@pytest.mark.parametrize(
    ("target", "complaint"),
    [({"pr": 9}, "no pull request #9"), ({"run": 9}, "no Actions run 9"), ({"sha": "a" * 40}, "is pushed")],
)
async def test_what_does_not_exist_is_refused_at_once(wait, story, target, complaint):
    with pytest.raises(InputError, match=complaint):
        await wait(**target)
    assert story.elapsed == 0


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"repo": "shop", "pr": 1}, "OWNER/REPO"),
        ({"repo": "acme/..", "pr": 1}, "OWNER/REPO"),
        ({"repo": "acme/shop#2", "pr": 1}, "two pull requests"),
        ({"pr": 1, "run": 2}, "not both"),
        ({"run": 2, "sha": "abcdef0"}, "with pr, or alone"),
        ({"pr": 0}, "pull request's number"),
        ({"run": -1}, "run's id"),
        ({"sha": "main"}, "hexadecimal"),
        ({"sha": ""}, "hexadecimal"),
        ({"pr": 1, "timeout": "60"}, "with a unit"),
        ({"pr": 1, "timeout": "0s"}, "more than 0"),
        ({"pr": 1, "grace": "9999h"}, "at most 168h"),
        ({"pr": 1, "description": " \n"}, "1 to 200"),
        ({"pr": 1, "description": "x" * 201}, "1 to 200"),
        ({"repo": None, "pr": 1}, "Name the repository"),
        ({}, "Give pr, run or sha"),
    ],
)
async def test_every_value_is_checked_before_anything_starts(arguments, complaint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=complaint):
        await WaitRequest.check(**{"repo": "acme/shop", **arguments})


async def test_a_pull_requests_link_names_both_repository_and_number(open_pull):
    request = await WaitRequest.check(f"{open_pull().url}/checks")
    assert request.description == "checks of acme/shop#1"


async def test_an_actions_runs_link_names_both_repository_and_run(repo):
    request = await WaitRequest.check(f"{repo.url}/actions/runs/7/job/31?pr=2")
    assert request.description == "Actions run 7 in acme/shop"


@pytest.mark.parametrize("number", ["12", "#12"])
async def test_a_bare_number_is_a_pull_request_of_the_checkout(repo, tmp_path, monkeypatch, number):
    monkeypatch.chdir(repo.clone(tmp_path / "shop"))
    assert (await WaitRequest.check(number)).description == "checks of acme/shop#12"


@pytest.mark.parametrize("name", ["acme/shop.git", "acme/shop/", "acme/shop.git#1", "{url}.git", "{url}.git/pull/1"])
async def test_a_name_copied_from_a_clone_address_loses_its_suffix(repo, name):
    assert (await WaitRequest.check(name.format(url=repo.url), pr=1)).description == "checks of acme/shop#1"
