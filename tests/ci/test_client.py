import asyncio
import math

import httpx2
import pytest

from tests.rig.github import Response
from undraft.forges.github.budget import Budget, reading_as
from undraft.forges.github.client import Client, api_urls
from undraft.rules.errors import NotFoundError, OutageError, RefusedError

pytestmark = pytest.mark.anyio

REPO = "/repos/acme/shop"


async def a_token(_had_one):
    return "made-up"


def most_within(times, seconds):
    return max(sum(start <= other < start + seconds for other in times) for start in times)


@pytest.mark.parametrize(
    ("host", "rest", "graphql"),
    [
        ("github.com", "https://api.github.com", "https://api.github.com/graphql"),
        ("acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
        ("git.example.com", "https://git.example.com/api/v3", "https://git.example.com/api/graphql"),
    ],
)
def test_each_kind_of_host_has_its_own_addresses(host, rest, graphql):
    assert api_urls(host, {}) == (rest, graphql)


def test_an_address_in_the_environment_wins():
    found = api_urls("github.com", {"GH_HOST": "github.com", "GITHUB_API_URL": "https://proxy.example.com/api/v3/"})
    assert found == ("https://proxy.example.com/api/v3", "https://proxy.example.com/api/graphql")


@pytest.mark.parametrize(
    "named", [{}, {"GH_HOST": "Git.example.com"}, {"GITHUB_SERVER_URL": "https://git.example.com"}]
)
def test_one_servers_addresses_are_not_used_for_another_host(named):
    own = "https://api.git.example.com/rest", "https://api.git.example.com/graph"
    env = named | {"GITHUB_API_URL": own[0], "GITHUB_GRAPHQL_URL": own[1]}
    assert (api_urls("git.example.com", env), api_urls("github.com", env)) == (own, api_urls("github.com", {}))


async def test_an_unchanged_answer_is_asked_for_but_costs_nothing(github, repo, new_client):
    client = new_client()
    assert await client.get(REPO) == await client.get(REPO)
    assert ([request.status for request in github.requests], github.spent["core"]) == ([200, 304], 1)


async def test_a_page_added_after_a_full_one_is_seen(github, repo, new_client):
    client, issue, github.checked = new_client(), repo.open_issue("Chatty"), False
    for number in range(100):
        issue.comment(str(number))
    await client.pages(f"{REPO}/issues/1/comments")
    issue.comment("One more")
    assert len(await client.pages(f"{REPO}/issues/1/comments")) == 101


async def test_a_next_page_on_another_host_is_not_followed(github, repo, new_client):
    elsewhere = github.url.replace("127.0.0.1", "localhost")
    github.fail(Response(200, [], {"Link": f'<{elsewhere}/api/v3{REPO}/issues?page=2>; rel="next"'}))
    with pytest.raises(RefusedError, match="another host"):
        await new_client().pages(f"{REPO}/issues")
    assert len(github.requests) == 1


@pytest.mark.parametrize("fault", ["502", "reset", "cut_off", Response(200, b"<html>Sign in to the Wi-Fi</html>")])
async def test_a_read_is_tried_again_and_then_is_an_outage(github, repo, new_client, fault):
    github.fail(fault, times=2)
    assert (await new_client().get(REPO))["name"] == "shop"
    github.fail(fault, times=math.inf)
    with pytest.raises(OutageError):
        await new_client().get(REPO)


async def test_a_name_that_does_not_resolve_is_an_outage(story):
    def no_such_name(request):
        raise httpx2.ConnectError("Name or service not known")

    client = Client("git.example.com", a_token, env={}, clock=story, transport=httpx2.MockTransport(no_such_name))
    with pytest.raises(OutageError, match="not known") as raised:
        await client.get(REPO)
    assert raised.value.cause == "git.example.com"


@pytest.mark.parametrize("fault", ["lost_reply", "late_502"])
async def test_a_write_that_may_have_acted_is_not_sent_again(github, repo, new_client, fault):
    issue = repo.open_issue("Quiet")
    github.fail(fault)
    with pytest.raises(OutageError):
        await new_client().write("POST", f"{REPO}/issues/1/comments", {"body": "Once"})
    assert len(issue.comments) == 1


@pytest.mark.parametrize("fault", ["rate_limit", "secondary_rate_limit"])
async def test_a_long_rate_limit_says_when_it_ends_and_nothing_is_sent_before(github, repo, new_client, story, fault):
    client = new_client()
    github.fail(fault, wait=900)
    for _ in range(2):
        with pytest.raises(OutageError) as raised:
            await client.get(REPO)
    assert (raised.value.until, len(github.requests)) == (story.now() + 900, 1)
    story.skip(900)
    assert await client.get(REPO)


async def test_a_rate_limit_inside_a_graphql_reply_leaves_rest_open(github, repo, new_client):
    client = new_client()
    github.fail("rate_limit", "graphql", wait=900)
    with pytest.raises(OutageError, match="rate limit"):
        await client.graphql("{ viewer { login } }")
    assert await client.get(REPO)


async def test_a_token_that_has_expired_is_fetched_afresh(github, repo, story):
    async def token(had_one):
        return github.token.value if had_one else "expired"

    client = Client(github.host, token, clock=story)
    assert await client.get(REPO)
    with pytest.raises(NotFoundError):
        await client.get("/repos/acme/nothing")
    await client.aclose()


async def test_many_pollers_stay_under_300_requests_a_minute_together(story):
    budget, times = Budget(story), []

    async def poll(purpose):
        for _ in range(30):
            await budget.take(purpose)
            times.append(story.now())

    await asyncio.gather(*map(poll, ["poll"] * 20 + ["read"] * 10))
    assert 200 < most_within(times, 60) < 300


async def test_later_looks_leave_room_for_a_first_one(story):
    budget, times = Budget(story), []
    with reading_as("prompted"):
        while len(times) < 530:
            await budget.take("poll")
            times.append(story.elapsed)
    with reading_as("first"):
        for _ in range(25):
            await budget.take("poll")
            times.append(story.elapsed)
    assert (times[-1], most_within(times, 60) < 300) == (times[529], True)


async def test_writes_stay_under_80_a_minute_and_500_an_hour(story):
    budget, times = Budget(story), []
    for _ in range(600):
        await budget.take("write")
        times.append(story.now())
    assert (most_within(times, 60) < 80, most_within(times, 3600) < 500) == (True, True)
