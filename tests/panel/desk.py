"""A pull request on either forge, with real git behind it and a panel whose answers the test chooses."""

import json
import re
from dataclasses import replace

import pytest

from undraft.forges.local.forge import LocalForge
from undraft.panel.answers import post_answers
from undraft.panel.review import ReviewRequest, review_pull
from undraft.rules.answers import FindingAnswer
from undraft.rules.calls import CallResult
from undraft.rules.secrets import Scrubber
from undraft.rules.settings import Settings
from undraft.store.home import Home
from undraft.store.store import Store
from undraft.workspace.mirror import Mirror

CRASH = CallResult(outcome="crashed", reason="claude exited 1")
on_github = pytest.mark.parametrize("desk", ["github"], indirect=True)
on_one_forge = pytest.mark.parametrize("desk", ["local"], indirect=True)


def finding(body="Wrong", severity="high", path="new.py", line=1, **links):
    return {"path": path, "line": line, "severity": severity, "body": body, **links}


def block(prompt, label):
    """The text of the last fenced block with that label."""
    return re.findall(rf"^(`{{3,}}){label}\n(.*?)\n\1$", prompt, re.MULTILINE | re.DOTALL)[-1][1]


def json_lines(prompt, label):
    return [json.loads(line) for line in block(prompt, label).split("\n")]


class Desk:
    def __init__(self, repo, forge, folder):
        self.repo, self.forge, self.folder = repo, forge, folder
        self.mirror = Mirror(folder / "mirror.git", forge.remote, "forge")
        self.calls = []
        """Those of the latest review."""
        self.reviews = 0

    def push(self, files, **options):
        return self.repo.commit("topic", files, **options)

    async def review(self, *findings, fixed=(), script=None, settings=None, **fields):
        """Each cell raises `findings` and the judge keeps all, except where `script(call)` returns something."""

        async def ask(_key, call):
            self.calls.append(call)
            answer = script(call) if script else None
            if isinstance(answer, CallResult):
                return answer
            if answer is None:
                answer = json_lines(call.prompt, "untrusted-findings") if call.role == "judge" else findings
            return CallResult(outcome="answered", answer={"findings": list(answer), "fixed": list(fixed)})

        return await self.review_with(ask, settings=settings, **fields)

    async def review_with(self, ask, *, settings=None, **fields):
        self.calls, self.reviews = [], self.reviews + 1
        tips = await self.mirror.fetch("topic", "main")
        request = ReviewRequest(
            pull=await self.forge.pull(1),
            commit=tips["topic"],
            base_commit=tips["main"],
            since=None,
            ticket="Count to three",
            criteria=(),
            settings=Settings.model_validate(settings or {}),
            folder=self.folder / "side",
            hidden=(),
            key=f"round-{self.reviews}",
        )
        return await review_pull(replace(request, **fields), self.forge, self.mirror, ask)

    async def decline(self, *findings, reason="By design"):
        answers = [FindingAnswer(finding=each.id, status="declined", reason=reason) for each in findings]
        await post_answers(self.forge, 1, answers, key=f"after-{self.reviews}", commit=self.repo.tip("topic"))

    @property
    def prompt(self):
        return self.calls[0].prompt

    @property
    def roles(self):
        return [call.role for call in self.calls]

    async def threads(self):
        return (await self.forge.conversation(1)).threads

    async def bodies(self):
        """What people see of each review."""
        return [review.body.partition("<!-- round")[0] for review in (await self.forge.conversation(1)).reviews]


@pytest.fixture(params=["github", "local"])
async def desk(request, repo, sign_in, tmp_path):
    home = Home(tmp_path / "config.toml", tmp_path)
    forge = sign_in() if request.param == "github" else LocalForge(Store.open(home), repo.path, Scrubber([]))
    desk = Desk(repo, forge, tmp_path)
    desk.push({"new.py": "one\ntwo\nthree\n"})
    await forge.open_pull(branch="topic", base="main", title="Count", body="")
    return desk
