"""What a repository leads us to expect of a commit: required checks, workflow files, and what reported before."""

import asyncio
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from undraft.forges.github.address import Repository
from undraft.forges.github.ci.checks import ACTIONS, app_of
from undraft.forges.github.ci.suites import COUNTED_EVENTS, where_readable
from undraft.forges.github.client import Client
from undraft.forges.github.faults import TooCostlyError, is_not_offered
from undraft.forges.github.memo import Memo
from undraft.forges.github.replies import Json, nodes_of, seconds
from undraft.rules.ci.look import History, Look, PastCommit, Source
from undraft.rules.ci.workflows import Workflow, read_workflow
from undraft.rules.errors import OutageError, RefusedError

_FOLDER = ".github/workflows"
_SETTLED_SECONDS = 600
_FAILURES = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")
_REPORTS = """
fragment Reports on Commit {
  oid committedDate status { contexts { context state } }
  checkSuites(last: 50) @include(if: $suites) {
    nodes { status conclusion app { slug } workflowRun { event workflow { databaseId } } }
  }
}"""
_HISTORY = """
query CiHistory($owner: String!, $name: String!, $suites: Boolean!) {
  repository(owner: $owner, name: $name) {
    pullRequests(first: 7, orderBy: {field: CREATED_AT, direction: DESC}) {
      nodes { number commits(last: 1) { nodes { commit { ...Reports } } } }
    }
    defaultBranchRef { target { ... on Commit { history(first: 5) { nodes { ...Reports } } } } }
  }
}"""
_COMMIT = """
query CiCommit(
  $owner: String!, $name: String!, $suites: Boolean!, $head: String!, $base: String!, $pull: Int!, $inPull: Boolean!
) {
  repository(owner: $owner, name: $name) {
    head: object(expression: $head) { ...Files }
    base: object(expression: $base) { ...Files }
    pullRequest(number: $pull) @include(if: $inPull) { commits(last: 10) { nodes { commit { ...Reports } } } }
  }
}
fragment Files on Tree { entries { name object { ... on Blob { text } } } }"""


class ContextReader:
    def __init__(self, client: Client, repository: Repository, shared: Memo) -> None:
        self._client = client
        self._repository = repository
        self._root = f"/repos/{repository.slug}"
        self._memo = Memo(client.clock, 600)
        self._shared = shared

    async def read(self, commit: str, pull: int | None, base: str | None) -> Look:
        """A look that lacks only the commit's own suites and the pull request's state."""
        return await self._memo.get((commit, pull, base), lambda: self._read(commit, pull, base))

    async def _read(self, commit: str, pull: int | None, base: str | None) -> Look:
        head_files, base_files = f"{commit}:{_FOLDER}", f"{base or commit}:{_FOLDER}"
        place, listing = self._repository.key, f"{self._root}/actions/workflows"
        required, known, past, own = await asyncio.gather(
            self._shared.get((place, "required", base), lambda: self._required(base)),
            self._shared.get((place, "workflows"), lambda: where_readable(self._client.pages(listing, "workflows"))),
            self._memo.get("history", lambda: self._shared.get((place, "history"), lambda: self._query(_HISTORY))),
            self._query(_COMMIT, head=head_files, base=base_files, pull=pull or 0, inPull=pull is not None),
        )
        paths = {workflow["id"]: workflow["path"] for workflow in known}

        def before(commits: Iterable[Json]) -> tuple[PastCommit, ...]:
            now = self._client.server_now()
            return tuple(_past_commit(other, paths, now) for other in commits if other["oid"] != commit)

        other_pulls = [other for other in nodes_of(past.get("pullRequests")) if other["number"] != pull]
        trunk = (past.get("defaultBranchRef") or {}).get("target") or {}
        earlier = [other for other in before(_commits(own.get("pullRequest"))) if other.reported]
        heads = [head for other in other_pulls for head in _commits(other)]
        history = History(
            pull_heads=before(heads),
            shows_workflows=all("checkSuites" in head for head in heads),
            mainline=before(nodes_of(trunk.get("history"))),
            earlier_head=earlier[-1] if earlier else None,
        )
        switched_off = {workflow["path"] for workflow in known if workflow["state"] != "active"}
        # With no workflow listed, Actions is off or hidden from us; or this change brings the first one.
        workflows = [file for file in _workflows(own, base if pull else None) if known or file.is_in_doubt]
        notes = () if past and own else ("This token cannot read the repository's workflow files or CI history",)
        return Look(
            required=required,
            workflows=tuple(workflow for workflow in workflows if workflow.path not in switched_off),
            history=history,
            notes=notes,
        )

    async def _query(self, query: str, **variables: Any) -> Json:
        """Asks again without check suites, which some tokens may not read. Empty when even that is not offered."""
        names = {"owner": self._repository.owner, "name": self._repository.name}
        for suites in (True, False):
            try:
                data = await self._client.graphql(query + _REPORTS, **names, suites=suites, **variables)
            except TooCostlyError as refusal:
                if suites:
                    continue
                raise OutageError(str(refusal), cause=self._client.host) from refusal
            except RefusedError as refusal:
                if is_not_offered(refusal):
                    continue
                raise
            return dict(data["repository"])
        return {}

    async def _required(self, base: str | None) -> tuple[str, ...]:
        if base is None:
            return ()
        branch = quote(base)

        async def protected() -> list[str]:
            # Anyone who can read a branch sees its required checks here; its protection needs an administrator.
            protection = (await self._client.get(f"{self._root}/branches/{branch}")).get("protection") or {}
            return list((protection.get("required_status_checks") or {}).get("contexts") or ())

        async def ruled() -> list[str]:
            rules = await self._client.pages(f"{self._root}/rules/branches/{branch}")
            lists = [r["parameters"]["required_status_checks"] for r in rules if r["type"] == "required_status_checks"]
            return [check["context"] for checks in lists for check in checks]

        by_protection, by_rules = await asyncio.gather(where_readable(protected()), where_readable(ruled()))
        return (*by_protection, *by_rules)


def _commits(pull: Json | None) -> list[Json]:
    return [node["commit"] for node in nodes_of((pull or {}).get("commits"))]


def _past_commit(commit: Json, paths: dict[int, str], now: float) -> PastCommit:
    statuses = (commit["status"] or {}).get("contexts", ())
    results = [(Source(kind="status", name=status["context"]), status["state"]) for status in statuses]
    idle: set[Source] = set()
    for suite in nodes_of(commit.get("checkSuites")):
        slug = app_of(suite)
        run = suite["workflowRun"]
        if run and run["event"] not in COUNTED_EVENTS:
            continue
        if run and (path := paths.get(run["workflow"]["databaseId"])):
            results.append((Source(kind="workflow", name=path), suite["conclusion"]))
        elif slug != ACTIONS and suite["status"] in ("QUEUED", "REQUESTED"):
            idle.add(Source(kind="app", name=slug))
        elif slug != ACTIONS:
            results.append((Source(kind="app", name=slug), suite["conclusion"]))
    return PastCommit(
        reported=frozenset(source for source, _ in results),
        idle=frozenset(idle),
        failed=frozenset(source for source, result in results if result in _FAILURES),
        is_settled=now - seconds(commit["committedDate"]) > _SETTLED_SECONDS,
    )


def _workflows(trees: Json, base: str | None) -> list[Workflow]:
    """A pull request runs the files of its merge with the base, so only what both sides say is certain."""
    ours, theirs = _files(trees.get("head")), _files(trees.get("base"))
    workflows = []
    for path, text in (theirs | ours).items():
        if workflow := read_workflow(path, text, base):
            is_agreed = path in ours and path in theirs
            if is_agreed and text != theirs[path]:
                other = read_workflow(path, theirs[path], base)
                is_agreed = other is not None and workflow.starts_like(other)
            workflows.append(workflow.model_copy(update={"is_in_doubt": not is_agreed}))
    return workflows


def _files(tree: Json | None) -> dict[str, str]:
    entries = [entry for entry in (tree or {}).get("entries") or () if entry["name"].endswith((".yml", ".yaml"))]
    return {f"{_FOLDER}/{entry['name']}": (entry["object"] or {}).get("text") or "" for entry in entries}
