import asyncio
import math
from dataclasses import replace

import pytest

from tests.rig.github import GitHub, Pull, Repo, Response
from tests.rig.github.checks import PASS, Job, ci_of
from tests.rig.signed_in import NewClient, SkippingClock
from undraft.forges.github.address import parse_repository
from undraft.forges.github.pulse import INTERVAL, Pulse, Watch
from undraft.rules.errors import OutageError

pytestmark = pytest.mark.anyio


@pytest.fixture
def pulse(new_client: NewClient, github: GitHub, forge_clock: SkippingClock) -> Pulse:
    """Time on GitHub passes only as `forge_clock` skips."""
    start = github.clock()
    github.clock = lambda: start + forge_clock.skipped
    return Pulse(new_client())


def parked(repo: Repo, name: str) -> tuple[Pull, Watch]:
    issue = repo.open_issue(name, labels=["undraft"])
    repo.commit(name, {f"{name}.py": "one\ntwo\n"})
    pull = repo.open_pull(name)
    return pull, Watch(parse_repository(repo.slug), issue.number, pull.number, "main")


async def settle(pulse: Pulse, polls: int = 3) -> dict[str, str]:
    marks = {}
    for _ in range(polls):
        marks |= await pulse.poll()
    return marks


async def test_each_thing_that_a_person_does_wakes_that_run_alone_even_within_one_second(pulse: Pulse, repo: Repo):
    pull, watch = parked(repo, "a")
    pulse.watch("a", watch)
    pulse.watch("b", parked(repo, "b")[1])
    assert set(await settle(pulse)) == {"a", "b"}
    issue = repo.issues[0]
    for act in [
        lambda: pull.comment("Hello"),
        lambda: pull.comment("Again"),
        lambda: pull.review(comments=[("a.py", 1, "Why?")]),
        lambda: pull.threads[0].reply("Well?"),
        lambda: issue.comment("/undraft approve"),
        lambda: issue.edit("Other text"),
        lambda: issue.rename("Other title"),
        lambda: issue.unlabel("undraft"),
        issue.close,
        pull.close,
    ]:
        act()
        assert list(await pulse.poll()) == ["a"]
        assert await pulse.poll() == {}


async def test_an_approval_a_push_and_a_merge_are_seen_at_the_next_poll(
    pulse: Pulse, repo: Repo, forge_clock: SkippingClock
):
    pull, watch = parked(repo, "a")
    pulse.watch("a", watch)
    await settle(pulse)
    writer = repo.collaborator("writer")
    for act in [lambda: pull.review(state="APPROVED", by=writer), lambda: repo.commit("a", {"b": "b"}), pull.merge]:
        await forge_clock.sleep(INTERVAL)
        act()
        assert list(await pulse.poll()) == ["a"]


async def test_a_review_that_no_list_shows_is_found_by_the_sweep(pulse: Pulse, repo: Repo, forge_clock: SkippingClock):
    repo.reviews_move_updated_at = False
    pull, watch = parked(repo, "a")
    pulse.watch("a", watch)
    unsent = pull.review("/undraft approve", state="PENDING")
    await settle(pulse)
    unsent.submit()
    assert await pulse.poll() == {}
    await forge_clock.sleep(120)
    assert list(await pulse.poll()) == ["a"]


async def test_a_moved_base_wakes_only_the_run_that_now_conflicts(pulse: Pulse, repo: Repo):
    for name in "ab":
        pulse.watch(name, parked(repo, name)[1])
    await settle(pulse)
    repo.commit("main", {"a.py": "other\n"})
    assert list(await settle(pulse)) == ["a"]


async def test_after_a_restart_only_what_changed_meanwhile_differs(pulse: Pulse, new_client: NewClient, repo: Repo):
    runs, later = {name: parked(repo, name) for name in "ab"}, Pulse(new_client())
    for name, (pull, watch) in runs.items():
        for each in (pulse, later):
            each.watch(name, replace(watch, commit=pull.head))
    stored = await settle(pulse)
    runs["b"][0].comment("While you were away")
    assert [name for name, mark in (await later.poll()).items() if mark != stored[name]] == ["b"]


@pytest.mark.parametrize(("kind", "changes_at"), [("classic", [20, 40, 60, 80]), ("fine_grained", [40, 60])])
async def test_ci_wakes_its_run_when_a_job_a_status_or_a_suite_finishes(
    pulse: Pulse, new_client: NewClient, github: GitHub, repo: Repo, forge_clock: SkippingClock, kind: str, changes_at
):
    ci = ci_of(repo)
    ci.workflow(lint=Job("Broken", takes=20), docs=Job(PASS, takes=20), test=Job(PASS, needs="docs", gap=5, takes=35))
    ci.status("jenkins", PASS, takes=40)
    ci.app("dormant-app")
    ci.app("coverage", report=Job(PASS, takes=80))
    pull, watch = parked(repo, "a")
    pulse = Pulse(new_client(github.create_token(github.me, kind)))
    pulse.watch("a", replace(watch, commit=pull.head))
    await settle(pulse)
    seen = []
    for _ in range(9):
        await forge_clock.sleep(10)
        seen += [forge_clock.skipped for _ in await pulse.poll()]
    assert seen == changes_at


async def test_a_suite_that_ends_with_no_job_wakes_its_run(pulse: Pulse, repo: Repo, forge_clock: SkippingClock):
    ci_of(repo).workflow(queued=30)
    pull, watch = parked(repo, "a")
    pulse.watch("a", replace(watch, commit=pull.head))
    await settle(pulse)
    await forge_clock.sleep(30)
    assert list(await pulse.poll()) == ["a"]


async def test_fifty_runs_that_wait_for_ci_cost_one_point_a_poll(pulse: Pulse, github: GitHub, repo: Repo):
    for each in (repo, github.create_repo("acme/docs")):
        ci_of(each).workflow(test=Job(PASS, takes=600))
        pull, watch = parked(each, "a")
        for number in range(25):
            pulse.watch(f"{each.name}{number}", replace(watch, commit=pull.head))
    assert len(await settle(pulse, 4)) == 50
    github.spent.clear()
    assert await settle(pulse) == {}
    assert +github.spent == {"graphql": 3}


async def test_parked_runs_are_free_and_a_burst_of_news_reaches_them_all(
    pulse: Pulse, github: GitHub, repo: Repo, forge_clock: SkippingClock
):
    issues = [repo.open_issue(f"Bug {number}") for number in range(80)]
    for issue in issues:
        pulse.watch(str(issue.number), Watch(parse_repository(repo.slug), issue.number))
    assert len(await settle(pulse)) == 80
    github.spent.clear()
    assert await settle(pulse) == {}
    assert github.spent.total() == 0
    await forge_clock.sleep(1)
    for issue in issues[:45]:
        issue.close()
    assert set(await settle(pulse)) == {str(issue.number) for issue in issues[:45]}


async def test_many_repositories_take_turns(pulse: Pulse, github: GitHub):
    issues = [github.create_repo(f"acme/app{number}").open_issue("Bug") for number in range(12)]
    for issue in issues:
        pulse.watch(issue.repo.name, Watch(parse_repository(issue.repo.slug), 1))
    await settle(pulse)
    for issue in issues:
        issue.comment("Hello")
    assert [len(await pulse.poll()) for _ in range(2)] == [8, 4]


async def test_what_is_gone_wakes_its_run_once_and_blinds_us_to_no_other(
    pulse: Pulse, github: GitHub, repo: Repo, forge_clock: SkippingClock
):
    other = github.create_repo("acme/docs")
    for name, place in [("moved", repo), ("fine", repo), ("gone", other)]:
        pull, watch = parked(place, name)
        pulse.watch(name, replace(watch, commit=pull.head))
    await settle(pulse)
    repo.issues[0].transfer(other)
    del github.repos["acme/docs"]
    await forge_clock.sleep(120)
    assert set(await settle(pulse)) == {"moved", "gone"}
    github.spent.clear()
    repo.pulls[1].comment("Hello")
    assert list(await pulse.poll()) == ["fine"]
    assert github.spent["graphql"] == 2
    github.repos["acme/docs"] = other
    await forge_clock.sleep(120)
    assert list(await settle(pulse)) == ["gone"]


async def test_a_change_outlasts_an_outage_and_an_answer_that_lags(
    pulse: Pulse, new_client: NewClient, github: GitHub, repo: Repo
):
    pull, watch = parked(repo, "a")
    pulse.watch("a", watch)
    await settle(pulse)
    old = await new_client().graphql(next(each for each in github.requests if each.path == "/graphql").json["query"])
    pull.comment("Hello")
    outage = github.fail("502", "graphql", times=math.inf)
    with pytest.raises(OutageError):
        await pulse.poll()
    outage.times = 0
    github.fail(Response(200, {"data": old}), "graphql")
    assert [list(await pulse.poll()) for _ in range(2)] == [[], ["a"]]


async def test_a_run_that_is_forgotten_during_a_poll_is_not_reported_or_asked_about_again(
    pulse: Pulse, github: GitHub, repo: Repo
):
    pull, watch = parked(repo, "a")
    for requests_first in range(1, 6):
        pulse.watch("a", replace(watch, commit=pull.head))
        github.requests.clear()
        poll = asyncio.ensure_future(pulse.poll())
        while len(github.requests) < requests_first and not poll.done():
            await asyncio.sleep(0)
        was_done = poll.done()
        pulse.forget("a")
        assert await poll == {} or was_done
    github.requests.clear()
    assert (await pulse.poll(), github.requests) == ({}, [])
