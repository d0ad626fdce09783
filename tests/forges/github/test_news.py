import pytest

from tests.rig.github import GitHub, Pull, Repo, Response
from undraft.forges.github import queries
from undraft.forges.github.forge import GitHubForge
from undraft.rules.errors import NotFoundError, RefusedError

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def time_stands_still(github: GitHub, repo: Repo) -> None:
    now = github.clock()
    github.clock, repo.reviews_move_updated_at = lambda: now, False


async def test_looking_again_spends_nothing(github_forge: GitHubForge, github: GitHub, repo: Repo, topic_pull: Pull):
    repo.open_issue("Bug", "Details", labels=["undraft"]).comment("More")
    topic_pull.review(comments=[("new.py", 1, "Why?")])
    topic_pull.threads[0].reply("Because")
    topic_pull.comment("Hello", by=github.user("stranger"))
    topic_pull.review("Unsent", state="PENDING", comments=[("new.py", 2, "Unsent")])

    async def look():
        return await github_forge.pull(1), await github_forge.news(1), await github_forge.issue_news(2)

    await look()
    settled = await look()
    github.spent.clear()
    assert [await look() for _ in range(5)] == [settled] * 5
    assert github.spent.total() == 0


async def test_no_post_is_missed_though_no_time_changes(github_forge: GitHubForge, repo: Repo, topic_pull: Pull):
    writer, before = repo.collaborator("writer"), await github_forge.news(1)
    unsent = topic_pull.review(state="PENDING", comments=[("new.py", 2, "Later")])
    assert await github_forge.news(1) == before
    for act in [
        unsent.submit,
        lambda: topic_pull.review(state="APPROVED", by=writer),
        lambda: topic_pull.reviews[-1].dismiss(),
        lambda: topic_pull.threads[0].reply("And this"),
        lambda: topic_pull.threads[0].comments[-1].edit("And that"),
        lambda: topic_pull.comment("/undraft aprove"),
        lambda: topic_pull.comments[0].edit("/undraft approve"),
        lambda: (topic_pull.comments[0].delete(), topic_pull.comment("/undraft approve")),
    ]:
        act()
        news = await github_forge.news(1)
        assert before != news == await github_forge.conversation(1)
        before = news


async def test_the_first_comment_of_a_new_page_is_news(github_forge: GitHubForge, topic_pull: Pull):
    for number in range(100):
        topic_pull.comment(f"Note {number}")
    await github_forge.news(1)
    topic_pull.comment("/undraft cancel")
    assert (await github_forge.news(1)).comments[-1].body == "/undraft cancel"


async def test_an_answer_that_lags_is_not_remembered(
    github_forge: GitHubForge, github: GitHub, new_client, topic_pull: Pull
):
    old = await new_client().graphql(queries.CONVERSATION, owner="acme", name="shop", number=1)
    topic_pull.comment("/undraft cancel")
    github.fail(Response(200, {"data": old}), "query Conversation")
    assert [len((await github_forge.news(1)).comments) for _ in range(2)] == [0, 1]


async def test_each_change_to_an_issue_is_news(github_forge: GitHubForge, github: GitHub, repo: Repo):
    issue, stranger = repo.open_issue("Bug", labels=["undraft"]), github.user("stranger")
    before = await github_forge.issue_news(1)
    for act in [
        lambda: issue.comment("/undraft reply yes"),
        lambda: issue.comments[0].edit("/undraft reply no"),
        lambda: issue.rename("Worse bug"),
        lambda: issue.edit("Other details", by=stranger),
        lambda: issue.unlabel("undraft"),
        issue.close,
    ]:
        act()
        news = await github_forge.issue_news(1)
        assert before != news == await github_forge.issue(1)
        before = news
    issue.transfer(github.create_repo("acme/other"))
    with pytest.raises(RefusedError, match="transferred"):
        await github_forge.issue_news(1)
    with pytest.raises(NotFoundError, match="no issue #2"):
        await github_forge.issue_news(2)
