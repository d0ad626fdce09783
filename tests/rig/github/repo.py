from __future__ import annotations

import base64
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tests.rig.github.accounts import ROLES, Token, User
from tests.rig.github.gitserver import run_git
from tests.rig.github.issues import Issue, locked
from tests.rig.github.pulls import Pull
from tests.rig.github.web import ApiError, invalid

if TYPE_CHECKING:
    from tests.rig.github.hub import GitHub

_CONFIG = """
[transfer]
    hideRefs = refs/forks
[receive]
    hideRefs = refs/pull
    autogc = false
[uploadpack]
    allowAnySHA1InWant = true
    allowFilter = true
[core]
    fsync = none
"""


class Repo:
    typename = "Repository"

    def __init__(self, github: GitHub, slug: str, default_branch: str) -> None:
        self.github, self.slug, self.default_branch = github, slug, default_branch
        owner, self.name = slug.split("/")
        self.owner = github.user(owner)
        self.database_id = github.next_id()
        self.id = f"R_{self.database_id}"
        self.url = f"{github.url}/{slug}"
        self.git_url = f"{self.url}.git"
        self.is_private = False
        self.is_archived = False
        self.has_issues = True
        self.allows_drafts = True
        self.reviews_move_updated_at = True
        """GitHub does not promise it, and at times they have not."""
        self.merge_methods = {"merge", "squash", "rebase"}
        self.merge_methods_forbidden_by_rule: set[str] = set()
        self.merge_refusal: str | None = None
        """What a branch rule says to every merge, such as that a review is required."""
        self.roles = {github.me: "admin"}
        self.numbered: dict[int, Issue] = {}
        self.refs: dict[str, str] = {}
        self.path = github.root / f"{slug}.git"
        github.nodes[self.id] = self
        run_git(github.root, "init", "--bare", "--template=", "--initial-branch", default_branch, str(self.path))
        with (self.path / "config").open("a") as config:
            config.write(_CONFIG)

    @property
    def issues(self) -> list[Issue]:
        return [item for item in self.numbered.values() if not isinstance(item, Pull)]

    @property
    def pulls(self) -> list[Pull]:
        return [item for item in self.numbered.values() if isinstance(item, Pull)]

    @property
    def branches(self) -> list[str]:
        return [ref.removeprefix("refs/heads/") for ref in self.refs if ref.startswith("refs/heads/")]

    def collaborator(self, login: str, role: str = "write") -> User:
        user = self.github.user(login)
        self.roles[user] = role
        return user

    def role(self, user: User) -> str:
        return self.roles.get(user, "none" if self.is_private else "read")

    def can_write(self, user: User) -> bool:
        return ROLES.index(self.role(user)) >= ROLES.index("write")

    def require_write(self, user: User) -> None:
        if not self.can_write(user):
            raise ApiError(403, "Resource not accessible by personal access token")

    def git(self, *args: str, input: bytes = b"") -> str:
        return run_git(self.path, *args, input=input).decode(errors="replace").strip()

    def tip(self, branch: str) -> str | None:
        return self.refs.get(f"refs/heads/{branch}")

    def read(self, ref: str, path: str) -> str:
        return run_git(self.path, "cat-file", "blob", f"{ref}:{path}").decode()

    def files(self, ref: str) -> list[str]:
        return self.git("ls-tree", "-r", "-z", "--name-only", ref).split("\0")[:-1]

    def clone(self, folder: Path) -> Path:
        """A person's checkout. It holds no credentials."""
        identity = ["-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.com"]
        run_git(self.path, "clone", *identity, str(self.path), str(folder.resolve()))
        run_git(folder, "remote", "set-url", "origin", self.git_url)
        return folder

    def git_env(self, token: Token | None = None) -> dict[str, str]:
        """What a person's git needs to fetch and push."""
        basic = base64.b64encode(f"x-access-token:{(token or self.github.token).value}".encode()).decode()
        header = f"Authorization: Basic {basic}"
        return {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.extraHeader", "GIT_CONFIG_VALUE_0": header}

    @locked
    def commit(
        self,
        branch: str,
        files: Mapping[str, str | bytes | None],
        message: str = "Change things",
        *,
        by: User | None = None,
        parent: str | None = None,
        fork: bool = False,
    ) -> str:
        """Push one commit. A new branch starts at the default one, `parent` forces, and None deletes a file."""
        by = by or self.github.me
        ref = _ref(branch, by if fork else None)
        parent = parent or self.refs.get(ref) or self.tip(self.default_branch)
        committer = f"{by.login} <{by.login}@example.com> {int(self.github.clock())} +0000"
        script = f"commit {ref}\ncommitter {committer}\n".encode() + _data(message)
        script += f"from {parent}\n".encode() if parent else b""
        for path, content in files.items():
            quoted = '"' + "".join(f"\\{byte:03o}" for byte in path.encode()) + '"'
            script += f"D {quoted}\n".encode() if content is None else f"M 644 inline {quoted}\n".encode()
            script += b"" if content is None else _data(content)
        self.git("fast-import", "--quiet", "--force", input=script)
        self.notice_pushes(by)
        return self.refs[ref]

    @locked
    def delete_branch(self, branch: str, *, by: User | None = None) -> None:
        self.git("update-ref", "-d", _ref(branch))
        self.notice_pushes(by or self.github.me)

    def refuse_pushes(self, reason: str | None) -> None:
        """Decline every push, as a branch rule does, until this is called with None."""
        hook = self.path / "hooks" / "pre-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text("#!/bin/sh\n" + (f"echo {shlex.quote(f'error: {reason}')} >&2\nexit 1\n" if reason else ""))
        hook.chmod(0o755)

    @locked
    def notice_pushes(self, by: User) -> None:
        listing = self.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/forks")
        before, self.refs = self.refs, dict(line.split(" ") for line in listing.splitlines())
        moved = [ref for ref in before | self.refs if before.get(ref) != self.refs.get(ref)]
        for ref in moved:
            if ref.startswith("refs/heads/"):
                self.github.emit("push", self, ref.removeprefix("refs/heads/"), self.refs.get(ref), by)
        for pull in self.pulls:
            if pull.is_open and pull.ref in moved:
                pull.follow_branch(by)

    @locked
    def open_issue(self, title: str, body: str = "", *, by: User | None = None, labels: Sequence[str] = ()) -> Issue:
        issue = Issue(self, title, body, by or self.github.me)
        for name in labels:
            issue.label(name, by=by)
        return issue

    @locked
    def open_pull(
        self,
        branch: str,
        title: str = "A change",
        body: str = "",
        *,
        base: str | None = None,
        draft: bool = False,
        by: User | None = None,
        fork: bool = False,
    ) -> Pull:
        by, base = by or self.github.me, base or self.default_branch
        ref = _ref(branch, by if fork else None)
        for field, needed in (("head", ref), ("base", _ref(base))):
            if needed not in self.refs:
                raise ApiError(
                    422, "Validation Failed", [{"resource": "PullRequest", "field": field, "code": "invalid"}]
                )
        if draft and not self.allows_drafts:
            raise invalid("PullRequest", "Draft pull requests are not supported in this repository.")
        if any(pull.is_open and (pull.ref, pull.base) == (ref, base) for pull in self.pulls):
            raise invalid("PullRequest", f"A pull request already exists for {self.owner.login}:{branch}.")
        if self.git("rev-list", "--count", f"{_ref(base)}..{ref}") == "0":
            raise invalid("PullRequest", f"No commits between {base} and {branch}")
        pull = Pull(self, title, body, by, ref=ref, branch=branch, base=base, is_draft=draft)
        self.github.emit("opened", pull, by)
        return pull


def _ref(branch: str, fork_owner: User | None = None) -> str:
    return f"refs/forks/{fork_owner.database_id}/{branch}" if fork_owner else f"refs/heads/{branch}"


def _data(content: str | bytes) -> bytes:
    raw = content.encode() if isinstance(content, str) else content
    return b"data %d\n%s\n" % (len(raw), raw)
