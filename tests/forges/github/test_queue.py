import itertools

import pytest

from tests.rig.github import GitHub, Pull, Repo
from tests.rig.signed_in import NewClient, SkippingClock
from undraft.forges.github.address import parse_repository
from undraft.forges.github.queue import Queue
from undraft.rules.errors import InputError

pytestmark = pytest.mark.anyio


@pytest.fixture
def queue(new_client: NewClient, github: GitHub, repo: Repo) -> Queue:
    github.clock = itertools.count(int(github.clock())).__next__
    return Queue(new_client(), parse_repository(repo.slug), "undraft")


async def numbers(queue: Queue, skip=()) -> list[int]:
    return [issue.number for issue in await queue.labelled(skip)]


async def test_open_labelled_issues_come_longest_waiting_first_and_then_for_free(
    queue: Queue, github: GitHub, repo: Repo, topic_pull: Pull
):
    topic_pull.label("undraft")
    late = repo.open_issue("Late")
    repo.open_issue("Early", labels=["Undraft", "bug"])
    repo.open_issue("Other", labels=["bug"])
    repo.open_issue("Done", labels=["undraft"]).close()
    late.label("undraft")
    first = await queue.labelled()
    assert [(issue.title, issue.is_trusted) for issue in first] == [("Early", True), ("Late", True)]
    assert (first[1].url, first[1].labelled_at) == (late.url, late.events[-1].created_at)
    github.requests.clear()
    assert await queue.labelled() == first
    assert [request.status for request in github.requests] == [304]


async def test_only_the_last_labellers_confirmed_access_counts(queue: Queue, github: GitHub, repo: Repo):
    issue = repo.open_issue("Bug", by=github.user("stranger"), labels=["undraft"])
    assert not (await queue.labelled())[0].is_trusted
    for login, role, is_trusted in [
        ("writer", "write", True),
        ("triager", "triage", False),
        ("ci[bot]", "write", False),
    ]:
        issue.unlabel("undraft")
        issue.label("undraft", by=repo.collaborator(login, role))
        issue.label(f"by {login}")
        (found,) = await queue.labelled()
        assert (found.labeller.login, found.is_trusted) == (login, is_trusted)


async def test_an_issue_waits_until_its_labelling_shows_in_its_events(queue: Queue, github: GitHub, repo: Repo):
    issue = repo.open_issue("Bug", labels=["undraft"])
    issue.unlabel("undraft")
    issue.label("undraft", by=repo.collaborator("triager", "triage"))
    late = issue.events.pop()
    assert await queue.labelled() == []
    issue.events.append(late)
    assert (await queue.labelled())[0].labeller.login == "triager"


async def test_a_label_with_no_history_is_soon_asked_about_no_more_until_the_issue_changes(queue, github, repo):
    issue = repo.open_issue("Renamed", labels=["todo"])
    issue.labels[:] = ["undraft"]
    for _ in range(10):
        assert await numbers(queue) == []
    assert (sum("/events" in request.label for request in github.requests), queue.unvouched) == (3, {issue.url})

    issue.unlabel("undraft")
    issue.label("undraft")
    assert (await numbers(queue), queue.unvouched) == ([1], set())


async def test_an_issue_is_blocked_while_a_blocker_is_open_even_a_hidden_one(queue: Queue, github: GitHub, repo: Repo):
    secret = github.create_repo("acme/secret")
    secret.is_private, secret.roles = True, {}
    issue, first, hidden = repo.open_issue("Bug", labels=["undraft"]), repo.open_issue("First"), secret.open_issue("Hm")
    seen = []
    for act in (lambda: None, lambda: issue.blocked_by.extend([first, hidden]), first.close, hidden.close):
        act()
        seen += [(found.is_blocked, found.blockers) for found in await queue.labelled()]
    assert seen == [(False, ()), (True, (first.url,)), (True, ()), (False, ())]


async def test_a_long_queue_is_read_whole_and_then_at_one_request_a_poll(
    queue: Queue, github: GitHub, repo: Repo, forge_clock: SkippingClock
):
    github.checked = False
    issues = [repo.open_issue(f"Bug {number}", labels=["undraft"]) for number in range(230)]
    running = set(range(2, 230)) - {150}
    assert await numbers(queue, running) == [1, 150, 230]
    github.requests.clear()
    assert await numbers(queue, running) == [1, 150, 230]
    assert [request.status for request in github.requests] == [304]
    repo.open_issue("New", labels=["undraft"])
    issues[0].unlabel("undraft")
    assert await numbers(queue, running) == [1, 150, 230, 231]
    await forge_clock.sleep(90)
    assert await numbers(queue, running) == [150, 230, 231]
    for number in range(120):
        repo.open_issue(f"Bulk {number}", labels=["undraft"])
    assert await numbers(queue, running | set(range(233, 400))) == [150, 230, 231, 232]


async def test_confirming_sees_what_the_last_poll_could_not(
    queue: Queue, github: GitHub, repo: Repo, forge_clock: SkippingClock
):
    writer, other = repo.collaborator("writer"), github.create_repo("acme/other")
    issues = [repo.open_issue("Bug", by=writer, labels=["undraft"]) for _ in range(5)]
    assert await queue.confirm(1) == (await queue.labelled())[0]
    issues[1].close()
    issues[2].unlabel("undraft")
    issues[3].transfer(other).label("undraft")
    del repo.numbered[5]
    assert [await queue.confirm(number) for number in (2, 3, 4, 5)] == [None] * 4
    repo.collaborator("writer", "read")
    await forge_clock.sleep(60)
    assert not (await queue.confirm(1)).is_trusted


@pytest.mark.parametrize("label", ["", "bug,undraft"])
async def test_a_label_that_would_list_other_issues_is_refused(new_client: NewClient, label: str):
    with pytest.raises(InputError, match="label"):
        Queue(new_client(), parse_repository("acme/shop"), label)
