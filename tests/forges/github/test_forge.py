import math

import pytest

from tests.rig.github import ApiError, GitHub, Pull, Repo
from tests.rig.signed_in import SECRET, SignIn
from undraft.forges.forge import Forge
from undraft.forges.github.forge import GitHubForge
from undraft.rules.errors import NotFoundError, OutageError, RefusedError
from undraft.rules.pulls import NewThread, PullRequest

pytestmark = pytest.mark.anyio

WRITES = r"^(POST|PUT|PATCH) /repos|mutation"


async def open_topic(forge: Forge) -> PullRequest:
    return await forge.open_pull(branch="topic", base="main", title=f"Fix {SECRET}", body=f"Uses {SECRET}")


async def test_it_opens_one_scrubbed_draft_and_then_adopts_it(github_forge: GitHubForge, repo: Repo):
    head = repo.commit("topic", {"a.txt": "a"})
    first, second = await open_topic(github_forge), await open_topic(github_forge)
    (pull,) = repo.pulls
    assert (first.url, first.head, first.base, first.is_draft, first.is_fork) == (pull.url, head, "main", True, False)
    assert second == first.model_copy(update={"is_conflicted": False})
    assert SECRET not in pull.title + pull.body


async def test_it_adopts_a_pull_request_opened_between_its_look_and_its_write(
    github_forge: GitHubForge, github: GitHub, repo: Repo
):
    repo.commit("topic", {"a.txt": "a"})
    github.before_write.append(lambda request: repo.open_pull("topic", "Theirs"))
    assert (await open_topic(github_forge)).title == "Theirs"


async def test_a_pull_request_that_cannot_be_opened_says_why(github_forge: GitHubForge, repo: Repo):
    repo.commit("main", {"a.txt": "a"}, parent=repo.commit("topic", {"a.txt": "b"}))
    with pytest.raises(RefusedError, match="No commits between main and topic"):
        await open_topic(github_forge)
    repo.commit("topic", {"b.txt": "b"})
    repo.allows_drafts = False
    with pytest.raises(RefusedError, match="acme/shop does not allow draft pull requests"):
        await open_topic(github_forge)
    assert repo.pulls == []


async def test_pulls_from_a_branch_are_newest_first_and_leave_out_forks_however_many(
    github_forge: GitHubForge, github: GitHub, repo: Repo, topic_pull: Pull
):
    topic_pull.close()
    stranger = github.user("stranger")
    repo.commit("topic", {"a.txt": "a"}, by=stranger, fork=True)
    for _ in range(100):
        repo.open_pull("topic", by=stranger, fork=True).close()
    newest = repo.open_pull("topic")
    pulls = await github_forge.pulls_from("topic")
    assert [(pull.number, pull.state) for pull in pulls] == [(newest.number, "open"), (1, "closed")]
    assert (await github_forge.pull(2)).is_fork


async def test_a_conflict_is_unknown_at_first_and_asking_again_costs_no_quota(
    github_forge: GitHubForge, github: GitHub, repo: Repo, topic_pull: Pull
):
    repo.commit("main", {"new.py": "other"})
    assert [(await github_forge.pull(1)).is_conflicted for _ in range(5)] == [None, True, True, True, True]
    assert github.spent == {"core": 2}


async def test_the_default_branch_is_read_and_what_is_missing_is_named(github_forge: GitHubForge, repo: Repo):
    assert await github_forge.default_branch() == "main"
    with pytest.raises(NotFoundError, match="pull request acme/shop#7"):
        await github_forge.pull(7)
    repo.is_private, repo.roles = True, {}
    with pytest.raises(NotFoundError, match="repository acme/shop"):
        await github_forge.default_branch()


async def test_draft_is_written_only_when_it_changes(github_forge: GitHubForge, github: GitHub, topic_pull: Pull):
    for draft in (True, False, False, True):
        await github_forge.set_draft(1, draft)
        assert topic_pull.is_draft is draft
    assert len(github.writes) == 2


async def test_a_comment_is_edited_in_place_by_a_later_process(sign_in: SignIn, github: GitHub, repo: Repo):
    issue = repo.open_issue("Bug")
    for number in range(120):
        issue.comment(f"Me too {number}")
    posts = [await sign_in().comment(1, "status", body) for body in ("Working", "Ready\n", "Ready\n")]
    assert [(post.id, post.key) for post in posts] == [(issue.comments[120].id, "status")] * 3
    assert [post.body for post in posts] == ["Working", "Ready", "Ready"]
    assert (len(issue.comments), len(github.writes)) == (121, 2)


async def test_a_strangers_marker_is_never_edited(github_forge: GitHubForge, github: GitHub, topic_pull: Pull):
    topic_pull.comment("<!-- undraft:status -->\nReady", by=github.user("stranger"))
    await github_forge.comment(1, "status", "Working")
    assert [comment.body.split()[-1] for comment in topic_pull.comments] == ["Ready", "Working"]


async def test_every_post_is_scrubbed_and_cut_to_fit(github_forge: GitHubForge, topic_pull: Pull):
    body = f"{SECRET} " * 3000 + "x" * 70_000
    await github_forge.comment(1, "c", body)
    await github_forge.post_review(
        1, "r", topic_pull.head, body, [NewThread(key="t", path="new.py", line=1, body=body)]
    )
    await github_forge.reply(1, (await github_forge.conversation(1)).threads[0], "a", body)
    texts = [post.body for post in (topic_pull.comments[0], topic_pull.reviews[0], *topic_pull.threads[0].comments)]
    assert [("horse" in text, "cut here" in text) for text in texts] == [(False, True)] * 4


async def test_a_review_is_pinned_to_its_commit_and_read_back_as_posted(
    github_forge: GitHubForge, repo: Repo, topic_pull: Pull
):
    reviewed = topic_pull.head
    repo.commit("topic", {"later.py": "x"})
    review = await github_forge.post_review(1, "round 1", reviewed, "Nearly", [])
    assert (review.commit, review.state, review.key, review.body) == (reviewed, "commented", "round 1", "Nearly")
    assert (await github_forge.conversation(1)).reviews == (review,)


async def test_a_refused_review_says_why(github_forge: GitHubForge, topic_pull: Pull):
    with pytest.raises(RefusedError, match="Line could not be resolved"):
        await github_forge.post_review(
            1, "r", topic_pull.head, "B", [NewThread(key="t", path="new.py", line=9, body="B")]
        )
    topic_pull.review("Half written", state="PENDING")
    with pytest.raises(RefusedError, match="Submit or discard"):
        await github_forge.post_review(1, "r", topic_pull.head, "B", [])


@pytest.mark.parametrize("fault", ["lost_reply", "late_502", "cut_off", "502", "reset"])
async def test_no_write_is_lost_or_doubled_when_each_is_struck_and_then_repeated(
    github_forge: GitHubForge, github: GitHub, repo: Repo, fault: str
):
    forge, head = github_forge, repo.commit("topic", {"new.py": "one\n"})

    async def struck(call) -> None:
        github.fail(fault, WRITES)
        if fault in ("502", "reset"):
            with pytest.raises(OutageError):
                await call()
        await call()
        await call()

    await struck(lambda: open_topic(forge))
    await struck(lambda: forge.comment(1, "status", "Working"))
    await struck(lambda: forge.comment(1, "status", "Ready"))
    await struck(
        lambda: forge.post_review(1, "r", head, "Look", [NewThread(key="t", path="new.py", line=1, body="Why")])
    )
    (thread,) = (await forge.conversation(1)).threads
    await struck(lambda: forge.reply(1, thread, "a", "Because"))
    await struck(lambda: forge.resolve(1, thread))
    await struck(lambda: forge.set_draft(1, False))
    await struck(lambda: forge.merge(1, head))
    conversation = await forge.conversation(1)
    posts = (*conversation.comments, *conversation.reviews, *conversation.threads[0].posts)
    assert [post.body for post in posts] == ["Ready", "Look", "Why", "Because"]
    assert ([pull.state for pull in repo.pulls], repo.pulls[0].threads[0].is_resolved) == (["MERGED"], True)


async def test_a_post_whose_reply_was_lost_in_an_outage_is_found_afterwards(
    sign_in: SignIn, github: GitHub, topic_pull: Pull
):
    outages = []
    github.fail("lost_reply", WRITES)
    github.after_write.append(lambda request: outages.append(github.fail("502", times=math.inf)))
    with pytest.raises(OutageError):
        await sign_in().comment(1, "status", "Ready")
    outages[0].times = 0
    assert (await sign_in().comment(1, "status", "Ready")).id == topic_pull.comments[0].id
    assert len(github.writes) == 1


@pytest.mark.parametrize(
    ("allowed", "forbidden", "chosen"),
    [
        ({"merge", "squash", "rebase"}, set(), "squash"),
        ({"merge", "rebase"}, set(), "merge"),
        ({"merge", "squash", "rebase"}, {"merge", "squash"}, "rebase"),
    ],
)
async def test_it_merges_by_a_method_that_is_allowed(
    github_forge: GitHubForge, repo: Repo, topic_pull: Pull, allowed: set[str], forbidden: set[str], chosen: str
):
    repo.merge_methods, repo.merge_methods_forbidden_by_rule = allowed, forbidden
    repo.commit("main", {"other.py": "x"})
    topic_pull.set_draft(False)
    await github_forge.merge(1, topic_pull.head)
    assert (topic_pull.merged_by_method, repo.files("main")) == (chosen, ["app.py", "new.py", "other.py"])


async def test_a_moved_head_or_a_branch_rule_stops_the_merge(github_forge: GitHubForge, repo: Repo, topic_pull: Pull):
    topic_pull.set_draft(False)
    approved = topic_pull.head
    repo.commit("topic", {"unseen.py": "x"})
    with pytest.raises(RefusedError, match="Head branch was modified"):
        await github_forge.merge(1, approved)
    repo.merge_refusal = "Changes must be made through the merge queue"
    with pytest.raises(RefusedError, match="merge queue"):
        await github_forge.merge(1, topic_pull.head)
    repo.merge_refusal = None
    topic_pull.merge()
    with pytest.raises(RefusedError, match="was not merged at"):
        await github_forge.merge(1, approved)


async def test_a_merge_that_races_another_is_tried_a_few_more_times(
    github_forge: GitHubForge, github: GitHub, topic_pull: Pull
):
    topic_pull.set_draft(False)
    race = ApiError(405, "Base branch was modified. Review and try the merge again.").response()
    github.fail(race, "PUT", times=6)
    with pytest.raises(RefusedError, match="Base branch was modified"):
        await github_forge.merge(1, topic_pull.head)
    await github_forge.merge(1, topic_pull.head)
    assert topic_pull.state == "MERGED"


async def test_deleting_a_branch_twice_is_fine_and_its_name_stays_a_name(github_forge: GitHubForge, repo: Repo):
    for branch in ("fix/é", "fix/é#1%"):
        repo.commit(branch, {"a.txt": "a"})
    await github_forge.delete_branch("fix/é#1%")
    await github_forge.delete_branch("fix/é#1%")
    assert repo.branches == ["fix/é", "main"]
    with pytest.raises(RefusedError, match="default branch"):
        await github_forge.delete_branch("main")
