"""The pull request is a branch in the user's repository; its draft state and its threads are in the store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from undraft.forges.local.ci import LocalCi, copy_log
from undraft.forges.local.document import Document
from undraft.rules.ci.verdict import CiQuestion, FailedCheck, Verdict
from undraft.rules.errors import InputError, NotFoundError, RefusedError
from undraft.rules.pulls import Conversation, Issue, NewThread, Person, Post, PullRequest, Review, Thread
from undraft.rules.secrets import Scrubber
from undraft.store.store import Store
from undraft.store.tables import local_pulls
from undraft.workspace.git import Remote, git, git_or_none

_UNDRAFT = Person(login="undraft", can_write=True)
_NEVER_MERGES = "the local forge never moves your base branch; merge the branch yourself"


class LocalForge:
    def __init__(self, store: Store, root: Path, scrubber: Scrubber) -> None:
        self._store, self._root, self._scrub = store, root, scrubber
        self.ci: LocalCi | None = None

    async def remote(self) -> Remote:
        return Remote(str(self._root))

    async def default_branch(self) -> str:
        if branch := await git_or_none("symbolic-ref", "--short", "HEAD", cwd=self._root):
            return branch
        raise InputError("No branch is checked out. Switch to one, or name the base with --base.")

    async def issue(self, number: int) -> Issue:
        raise InputError(
            f"Issue {number} needs GitHub, but this run is on the local forge. Give a Markdown file or -m TEXT. "
            "`undraft doctor` says why the origin does not count as GitHub."
        )

    issue_news = issue

    async def pull(self, number: int) -> PullRequest:
        pull = self._document(number).pull
        if pull.state != "open":
            return pull
        ref = f"refs/heads/{pull.branch}"
        tip = await git("for-each-ref", "--format=%(objectname)", ref, cwd=self._root)
        head = tip or pull.head
        merged = await git_or_none("merge-base", "--is-ancestor", head, f"refs/heads/{pull.base}", cwd=self._root)
        now = pull.model_copy(
            update={"head": head, "state": "merged" if merged is not None else "open" if tip else "closed"}
        )
        if now != pull:
            with self._editing(number) as document:
                document.pull = now
        return now

    async def pulls_from(self, branch: str) -> list[PullRequest]:
        query = sa.select(local_pulls.c.number).filter_by(repository=str(self._root), branch=branch)
        return [await self.pull(row.number) for row in self._store.read(query.order_by(local_pulls.c.number.desc()))]

    async def open_pull(self, *, branch: str, base: str, title: str, body: str) -> PullRequest:
        if found := [pull for pull in await self.pulls_from(branch) if pull.state == "open"]:
            return found[0]
        head = await git("rev-parse", f"refs/heads/{branch}", cwd=self._root)
        texts = {"title": self._scrub(title), "body": self._scrub(body), "author": _UNDRAFT.login}
        with self._store.engine.begin() as connection:
            insert = sa.insert(local_pulls).values(repository=str(self._root), branch=branch, document="")
            number = connection.execute(insert.returning(local_pulls.c.number)).scalar_one()
            pull = PullRequest(number=number, url=branch, branch=branch, base=base, head=head, is_conflicted=False)
            pull = pull.model_copy(update=texts)
            connection.execute(_saving(Document(pull=pull)))
        return pull

    async def set_draft(self, number: int, draft: bool) -> None:
        with self._editing(number) as document:
            document.pull = document.pull.model_copy(update={"is_draft": draft})

    async def conversation(self, number: int) -> Conversation:
        found = self._document(number)
        return Conversation(reviews=tuple(found.reviews), threads=tuple(found.threads), comments=tuple(found.comments))

    news = conversation

    async def comment(self, number: int, key: str, body: str) -> Post:
        post = self._post(key, body)
        with self._editing(number) as document:
            document.comments = [*(other for other in document.comments if other.key != key), post]
        return post

    async def post_review(self, number: int, key: str, commit: str, body: str, threads: Sequence[NewThread]) -> Review:
        with self._editing(number) as document:
            if earlier := [review for review in document.reviews if review.key == key]:
                return earlier[0]
            review = Review(**dict(self._post(key, body)), commit=commit)
            document.reviews.append(review)
            for new in threads:
                post = self._post(new.key, new.body)
                thread_id = f"thread-{len(document.threads) + 1}"
                post = post.model_copy(update={"url": thread_id})
                document.threads.append(
                    Thread(id=thread_id, review_id=review.id, path=new.path, line=new.line, posts=(post,))
                )
        return review

    async def reply(self, number: int, thread: Thread, key: str, body: str) -> None:
        with self._editing(number) as document:
            for index, stored in enumerate(document.threads):
                if stored.id == thread.id and all(post.key != key for post in stored.posts):
                    document.threads[index] = stored.model_copy(
                        update={"posts": (*stored.posts, self._post(key, body))}
                    )

    async def resolve(self, number: int, thread: Thread) -> None:
        with self._editing(number) as document:
            document.threads = [
                stored.model_copy(update={"resolved_by": _UNDRAFT}) if stored.id == thread.id else stored
                for stored in document.threads
            ]

    async def merge(self, number: int, commit: str) -> None:
        raise RefusedError(_NEVER_MERGES)

    async def delete_branch(self, branch: str) -> None:
        raise RefusedError(_NEVER_MERGES)

    async def read_ci(self, question: CiQuestion) -> Verdict:
        assert self.ci and question.pull
        known, asked = self._document(question.pull), (question.commit, question.began)
        if known.verdict and known.verdict_for == asked:
            return known.verdict
        verdict = await self.ci.run(question)
        with self._editing(question.pull) as document:
            document.verdict, document.verdict_for = verdict, asked
        return verdict

    async def save_log(self, check: FailedCheck, path: Path) -> None:
        copy_log(check, path)

    async def rerun(self, checks: Sequence[FailedCheck]) -> None:
        """Nothing to ask for: the new wait runs the commands again."""

    def _post(self, key: str, body: str) -> Post:
        return Post(id=key, author=_UNDRAFT, body=self._scrub(body), at=self._store.clock.now(), key=key)

    def _document(self, number: int) -> Document:
        rows = self._store.read(sa.select(local_pulls.c.document).filter_by(repository=str(self._root), number=number))
        if not rows:
            raise NotFoundError(f"{self._root} has no local pull request {number}")
        return Document.model_validate_json(rows[0].document)

    @contextmanager
    def _editing(self, number: int) -> Iterator[Document]:
        # Only the holder of the run's lease edits its pull request.
        document = self._document(number)
        yield document
        self._store.write(_saving(document))


def _saving(document: Document) -> sa.Update:
    return sa.update(local_pulls).filter_by(number=document.pull.number).values(document=document.model_dump_json())
