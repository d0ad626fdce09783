"""A GitHub repository's CI: its verdict on a commit, the logs of failed checks, and re-runs."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from undraft.forges.github.address import Repository
from undraft.forges.github.ci.context import ContextReader
from undraft.forges.github.ci.suites import SuiteReader
from undraft.forges.github.client import Client
from undraft.forges.github.memo import Memo
from undraft.forges.github.replies import Json, is_from_fork, seconds
from undraft.rules.ci.judge import judge
from undraft.rules.ci.look import Look
from undraft.rules.ci.verdict import CiQuestion, FailedCheck, Verdict
from undraft.rules.errors import RefusedError
from undraft.rules.secrets import Scrubber
from undraft.rules.settings import CiSettings
from undraft.rules.text import uncoloured

_LOG_PIECE = 1_000_000


class GitHubCi:
    """Keep one across polls: it remembers what seldom changes. A fresh one gives the same verdict."""

    def __init__(self, client: Client, repository: Repository, scrubber: Scrubber, shared: Memo | None = None) -> None:
        """Those that are given one `shared` read a repository's rules and history once between them."""
        self._client = client
        self._root = f"/repos/{repository.slug}"
        self._scrub = scrubber
        self._suites = SuiteReader(client, self._root)
        self._context = ContextReader(client, repository, shared or Memo(client.clock, 0))

    async def read_ci(self, question: CiQuestion) -> Verdict:
        """One look. Raises `OutageError` when GitHub cannot be read."""
        pull = await self._client.get(f"{self._root}/pulls/{question.pull}") if question.pull else None
        return self.verdict(question, await self.look(question, pull))

    async def look(self, question: CiQuestion, pull: Json | None) -> Look:
        """For a caller that has just read the pull request."""
        base = pull["base"]["ref"] if pull else question.base
        (suites, notes), context = await asyncio.gather(
            self._suites.read(question.commit, question.settings.required),
            self._context.read(question.commit, question.pull, base),
        )
        seen = {"suites": tuple(suites), "branches": question.branches, "notes": (*notes, *context.notes)}
        look = context.model_copy(update=seen)
        if pull and is_from_fork(pull):
            look = look.model_copy(update={"is_from_fork": True})
        if pull and pull["state"] == "open":
            # Mergeability is about the head that GitHub shows, and that lags a push.
            is_known = pull["head"]["sha"] == question.commit and pull["mergeable"] is not None
            state = {
                "is_draft": pull.get("draft", False),
                "is_conflicted": not pull["mergeable"] if is_known else None,
                "changed_ago": self._client.server_now() - seconds(pull["updated_at"]),
            }
            if not look.is_from_fork:
                branch = pull["head"]["ref"]
                state |= {"pull_branch": branch, "branches": tuple(dict.fromkeys([branch, *look.branches]))}
            look = look.model_copy(update=state)
        return look

    def verdict(self, question: CiQuestion, look: Look) -> Verdict:
        verdict = judge(question, look)
        failed = tuple(check.model_copy(update={"excerpt": self._scrub(check.excerpt)}) for check in verdict.failed)
        return verdict.model_copy(update={"failed": failed})

    async def read_run(self, run_id: int, waited: float, settings: CiSettings) -> Verdict:
        """The verdict on one Actions run, whatever else runs on its commit."""
        run = await self._client.get(f"{self._root}/actions/runs/{run_id}")
        suite = await self._suites.read_run(run)
        # Its file says whether a job may fail without failing the run.
        has_failure = suite.state == "running" and any(check.is_bad for check in suite.checks)
        files = (await self._context.read(run["head_sha"], None, None)).workflows if has_failure else ()
        look = Look(suites=(suite,), workflows=tuple(file for file in files if file.path == suite.source.name))
        question = CiQuestion(
            commit=run["head_sha"], waited=waited, settings=settings.model_copy(update={"required": ()})
        )
        return self.verdict(question, look)

    async def save_log(self, check: FailedCheck, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            async for piece in self._log(check):
                file.write(self._scrub(uncoloured(piece)))

    async def rerun(self, checks: Sequence[FailedCheck]) -> None:
        """Runs again the failed jobs of each check's run. What has been run again already is left alone."""
        jobs = [check.id.split(":")[1:] for check in checks if check.can_rerun]
        for run in dict.fromkeys(run for run, _ in jobs):
            path = f"{self._root}/actions/runs/{run}"
            now, newest = await asyncio.gather(self._client.get(path), self._client.pages(f"{path}/jobs", "jobs"))
            if now["status"] == "completed" and any([run, str(job["id"])] in jobs for job in newest):
                # One request for the run: once one job is going again, GitHub refuses to start another.
                await self._client.write("POST", f"{path}/rerun-failed-jobs", {})

    async def _log(self, check: FailedCheck) -> AsyncIterator[str]:
        kind, number = check.id.partition(":")[0], check.id.rpartition(":")[2]
        if kind == "job":
            try:
                async with self._client.download(f"{self._root}/actions/jobs/{number}/logs") as text:
                    async for piece in _whole_lines(text):
                        yield piece
                return
            except RefusedError:
                yield "GitHub has no log of this job, or hides it from this token.\n"
        said = [check.name, check.url, check.excerpt]
        if kind == "check":
            output = (await self._client.get(f"{self._root}/check-runs/{number}"))["output"]
            said += [output["summary"], output["text"]]
        if kind in ("job", "check"):
            notes = await self._suites.annotations(number)
            said += [f"{n['path']}:{n['start_line']}: {n['annotation_level']}: {n['message']}" for n in notes]
        yield "".join(f"{line}\n" for line in said if line)


async def _whole_lines(text: AsyncIterator[str]) -> AsyncIterator[str]:
    """Large pieces, cut where no secret is split: between lines, and outside a private key."""
    held: list[str] = []
    size = 0
    async for chunk in text:
        held.append(chunk)
        size += len(chunk)
        if size >= _LOG_PIECE:
            piece = "".join(held)
            key = piece.rfind("-----BEGIN", size - _LOG_PIECE // 50)
            end = size if key < 0 else key
            cut = piece.rfind("\n", size // 2, end) + 1 or piece.rfind(" ", size // 2, end) + 1 or end
            yield piece[:cut]
            held, size = [piece[cut:]], size - cut
    yield "".join(held)
