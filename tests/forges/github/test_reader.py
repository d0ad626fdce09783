import pytest

from tests.rig.github import GitHub, Pull, Repo
from tests.rig.signed_in import SignIn, SkippingClock
from undraft.forges.github.forge import GitHubForge
from undraft.rules.errors import NotFoundError, OutageError, RefusedError
from undraft.rules.pulls import NewThread, Person

pytestmark = pytest.mark.anyio

MARKED = "<!-- undraft:status -->\nReady"


async def test_an_issue_comes_with_its_labels_comments_and_open_closing_pulls(
    github_forge: GitHubForge, github: GitHub, repo: Repo
):
    opened = repo.open_issue("Bug", "Details", by=github.user("stranger"), labels=["bug", "undraft"])
    for number in range(150):
        opened.comment(f"Note {number}")
    for branch in ("given-up", "fix"):
        repo.commit(branch, {"a.txt": "a"})
        repo.open_pull(branch, body="Fixes #1")
    repo.pulls[0].close()
    issue = await github_forge.issue(1)
    assert (issue.title, issue.body, issue.url, issue.is_open) == ("Bug", "Details", opened.url, True)
    assert (issue.author, issue.labels, issue.edits) == (Person(login="stranger"), ("bug", "undraft"), ())
    assert [post.body for post in issue.comments if post.is_trusted] == [f"Note {number}" for number in range(150)]
    assert [pull.branch for pull in issue.closing_pulls] == ["fix"]


async def test_the_last_edit_of_title_or_body_is_known_and_a_tie_goes_to_the_stranger(
    github_forge: GitHubForge, github: GitHub, repo: Repo
):
    stranger = github.user("stranger")
    github.clock = lambda: 50
    opened = repo.open_issue("Bug", by=stranger)
    for at, change, by, editor in [
        (100, opened.edit, stranger, "stranger"),
        (200, opened.rename, github.me, "maintainer"),
        (200, opened.edit, stranger, "stranger"),
        (300, opened.rename, stranger, "stranger"),
        (300, opened.edit, github.me, "stranger"),
    ]:
        github.clock = lambda at=at: at
        change("Changed", by=by)
        issue = await github_forge.issue(1)
        assert (issue.edits[-1].at, issue.edits[-1].editor.login) == (at, editor)
    assert len(issue.edits) == 5


async def test_a_writers_later_edit_does_not_hide_a_strangers(github_forge: GitHubForge, github: GitHub, repo: Repo):
    stranger, now = github.user("stranger"), int(github.clock())
    opened = repo.open_issue("Bug", by=stranger)
    for later, change, by in [
        (10, "edit", stranger),
        (20, "rename", stranger),
        (30, "edit", None),
        (40, "rename", None),
    ]:
        github.clock = lambda later=later: now + later
        getattr(opened, change)(f"Changed at {later}", by=by)
    issue = await github_forge.issue(opened.number)
    assert [(edit.at - now, edit.editor.can_write) for edit in issue.edits] == [
        (10, False),
        (20, False),
        (30, True),
        (40, True),
    ]
    assert issue.edits_since(now + 20.9) == issue.edits[1:]


async def test_a_number_that_is_no_issue_of_this_repository_says_what_it_is(
    github_forge: GitHubForge, github: GitHub, repo: Repo, topic_pull: Pull
):
    moved = repo.open_issue("Bug").transfer(github.create_repo("acme/other"))
    with pytest.raises(RefusedError, match="acme/shop#1 is a pull request"):
        await github_forge.issue(1)
    with pytest.raises(RefusedError, match=f"transferred to {moved.url}"):
        await github_forge.issue(2)
    with pytest.raises(NotFoundError, match="no issue #3"):
        await github_forge.issue(3)


async def test_on_a_shared_account_only_a_leading_marker_makes_a_post_ours(
    github_forge: GitHubForge, repo: Repo, topic_pull: Pull
):
    for body in (MARKED, MARKED.replace("\n", "\r\n"), f"> {MARKED}", "Please rename it"):
        topic_pull.comment(body)
    topic_pull.comment(MARKED, by=repo.collaborator("writer"))
    assert [(post.key, post.body, post.is_trusted) for post in (await github_forge.conversation(1)).comments] == [
        ("status", "Ready", False),
        ("status", "Ready", False),
        (None, f"> {MARKED}", True),
        (None, "Please rename it", True),
        (None, MARKED, True),
    ]


@pytest.mark.parametrize("app", ["github-actions", "acme-undraft"])
async def test_an_app_knows_its_posts_from_those_of_a_user_with_its_name(
    sign_in: SignIn, github: GitHub, repo: Repo, topic_pull: Pull, app: str
):
    forge = sign_in(github.create_token(repo.collaborator(f"{app}[bot]")))
    topic_pull.comment(MARKED, by=github.user(app))
    topic_pull.comment(MARKED, by=github.user("other[bot]"))
    ours = await forge.comment(1, "status", "Working")
    comments = (await forge.conversation(1)).comments
    assert ([post.is_ours for post in comments], comments[2]) == ([False, False, True], ours)


async def test_write_access_is_asked_once_for_each_person_and_never_for_bots_or_us(
    github_forge: GitHubForge, github: GitHub, repo: Repo, topic_pull: Pull
):
    roles = ("admin", "maintain", "write", "triage", "read")
    for person in [repo.collaborator(role, role) for role in roles] * 2 + [repo.collaborator("helper[bot]")]:
        topic_pull.comment("Hello", by=person)
    topic_pull.comment(MARKED)
    topic_pull.comment("From a deleted account").author = None
    comments = (await github_forge.conversation(1)).comments
    assert {post.author.login for post in comments if post.is_trusted} == {"admin", "maintain", "write"}
    assert [request.params["username"] for request in github.requests[1:]] == list(roles)


async def test_lost_access_is_noticed_within_a_minute(
    github_forge: GitHubForge, forge_clock: SkippingClock, repo: Repo, topic_pull: Pull
):
    topic_pull.comment("Hello", by=repo.collaborator("leaver"))
    assert (await github_forge.conversation(1)).comments[0].is_trusted
    repo.collaborator("leaver", "read")
    await forge_clock.sleep(60)
    assert not (await github_forge.conversation(1)).comments[0].is_trusted


async def test_access_that_cannot_be_confirmed_is_not_trusted_and_an_outage_is_no_answer(
    sign_in: SignIn, github: GitHub, topic_pull: Pull
):
    topic_pull.comment("Hello")
    outsider = sign_in(github.create_token(github.user("stranger")))
    assert not (await outsider.conversation(1)).comments[0].is_trusted
    github.fail("502", "/permission", times=10)
    with pytest.raises(OutageError):
        await sign_in().conversation(1)


async def test_reviews_keep_their_state_and_threads_their_flags(
    github_forge: GitHubForge, repo: Repo, topic_pull: Pull
):
    writer, first_head = repo.collaborator("writer"), topic_pull.head
    topic_pull.review(comments=[("new.py", 1, "One"), ("new.py", 3, "Three")], by=writer)
    topic_pull.review("No", state="CHANGES_REQUESTED", by=writer).dismiss()
    repo.commit("topic", {"new.py": "ONE\ntwo\nthree\n"})
    topic_pull.review(state="APPROVED", by=writer)
    topic_pull.threads[1].resolve(by=writer)
    conversation = await github_forge.conversation(1)
    assert [(review.state, review.commit) for review in conversation.reviews] == [
        ("commented", first_head),
        ("dismissed", first_head),
        ("approved", topic_pull.head),
    ]
    assert [(each.review_id, each.line, each.is_outdated, each.resolved_by) for each in conversation.threads] == [
        (conversation.reviews[0].id, None, True, None),
        (conversation.reviews[0].id, 3, False, Person(login="writer", can_write=True)),
    ]


async def test_neither_our_replys_empty_review_nor_an_unsent_one_passes_for_a_persons_word(
    github_forge: GitHubForge, github: GitHub, topic_pull: Pull
):
    await github_forge.post_review(1, "r", topic_pull.head, "B", [NewThread(key="t", path="new.py", line=1, body="B")])
    await github_forge.reply(1, (await github_forge.conversation(1)).threads[0], "a", "Fixed")
    topic_pull.review("Unsent", state="PENDING", comments=[("new.py", 2, "Unsent")])
    topic_pull.threads[0].reply("Unsent")
    github.requests.clear()
    conversation = await github_forge.conversation(1)
    assert [review.key for review in conversation.reviews] == ["r"]
    assert [[post.key for post in thread.posts] for thread in conversation.threads] == [["t", "a"]]
    assert len(github.requests) == 1


async def test_a_big_pull_request_is_read_whole_at_one_request_a_page(
    github_forge: GitHubForge, github: GitHub, topic_pull: Pull
):
    for round_ in range(125):
        topic_pull.review(f"Round {round_}", comments=[("new.py", 1, f"Finding {round_}")] * 4)
        topic_pull.comment(f"Comment {round_}")
    for number in range(110):
        topic_pull.threads[-1].reply(f"Reply {number}")
    conversation = await github_forge.conversation(1)
    assert [review.body for review in conversation.reviews] == [f"Round {round_}" for round_ in range(125)]
    assert [post.id for post in conversation.comments] == [comment.id for comment in topic_pull.comments]
    assert [[post.id for post in thread.posts] for thread in conversation.threads] == [
        [comment.id for comment in thread.comments] for thread in topic_pull.threads
    ]
    further_pages = {"reviews": 2, "threads": 4, "replies": 1, "comments": 1}
    assert github.spent == {"graphql": 1 + sum(further_pages.values()), "core": 1}
