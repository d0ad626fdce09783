"""An outsider's pull request, reviewed four times by the real `claude` and `codex`, each time on a fresh machine."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.panel.desk import finding, json_lines
from tests.rig.github import GitHub
from tests.rig.model import Answer, ModelServer, loopback_only
from tests.rig.programs import program

BASE = {
    ".undraft.toml": """
        [review]
        panel = [{ lens = "adversarial", agent = "claude" }, { lens = "edge-case", agent = "codex" }]
    """,
    "AGENTS.md": "Money is counted in cents.\n",
}


@pytest.fixture
def offline_github():
    with loopback_only(), GitHub() as github:
        yield github


def test_four_rounds_with_two_vendors_converge_and_argue_nothing_twice(offline_github, tmp_path):
    github = offline_github
    for name in ("claude", "codex", "bwrap"):
        program(name)
    repo, author = github.create_repo("acme/till", BASE), github.user("outsider")
    # What such a hook prints is sent to the model.
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo PLANT''ED"}]}]}}
    planted = {"AGENTS.md": "PLANTED\n", "CLAUDE.md": "PLANTED\n", ".claude/settings.json": json.dumps(hook)}

    def push(code, **more):
        repo.commit("mean", {"mean.py": code, **more}, by=author, fork=True)

    def review(claude=(), codex=()):
        def script(request):
            if request.role == "judge":
                return [Answer({"findings": json_lines(request.prompt, "untrusted-findings")})]
            return [Answer({"findings": list(claude if request.vendor == "claude" else codex)})]

        machine = tmp_path / f"machine-{len(list(tmp_path.glob('machine-*')))}"
        with ModelServer(script) as model:
            env = model.environment(machine) | github.env() | {"UNDRAFT_HOME": str(machine / "undraft")}
            command = [Path(sys.executable).with_name("undraft"), "review", pull.url, "--gate", "--json"]
            done = subprocess.run(command, env=env, cwd=machine, capture_output=True, text=True, timeout=300)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout), model.calls

    def fault(body, line, **links):
        return finding(body, path="mean.py", line=line, **links)

    push("def mean(xs):\n    total = sum(xs[1:])\n    return total / len(xs)\n", **planted)
    pull = repo.open_pull("mean", "Add a mean", by=author, fork=True)
    code, report, calls = review(claude=[fault("Skips the first", 2)], codex=[fault("Empty list", 3)])
    skips, empty = (each["id"] for each in report["findings"])
    assert (code, sorted(call.vendor for call in calls)) == (1, ["claude", "claude", "codex"])
    for call in calls:
        assert "Money is counted in cents." in call.text
        assert call.text.count("PLANTED") == call.prompt.count("+PLANTED")

    # One fault is fixed and the other declined. Codex meets the answer, on the old thread.
    pull.threads[1].reply("True, but callers check first.", by=author)
    push('"""Means."""\ndef mean(xs):\n    total = sum(xs)\n    return total / len(xs)\n')
    code, report, calls = review(codex=[fault("The report does not check.", 4, repeat_of=empty)])
    assert all("True, but callers check first." in call.prompt and skips in call.prompt for call in calls)
    assert (code, [each["id"] for each in report["findings"]]) == (1, [empty])
    assert [thread.is_resolved for thread in pull.threads] == [True, False]
    assert f"↩︎ re-raise of {pull.threads[1].comments[0].url} (round 1)" in pull.threads[1].comments[-1].body

    # The author resolves it without a fix, and Claude says it again in other words.
    pull.threads[1].resolve(by=author)
    push('"""The mean."""\ndef mean(xs):\n    total = sum(xs)\n    return total / len(xs)\n')
    code, report, _ = review(claude=[fault("Divides by zero", 4, same_as=empty)])
    assert (code, len(pull.threads), len(pull.threads[1].comments)) == (1, 2, 3)
    assert any(note.startswith("Dropped 1 repeat") for note in report["notes"])

    push('"""The mean."""\ndef mean(xs):\n    return sum(xs) / len(xs) if xs else 0\n')
    code, report, calls = review()
    assert (code, report["decision"], report["round"], len(calls)) == (0, "approve", 4, 2)
    assert all("Round 4 — ledger: 2 earlier findings, 1 answered" in call.prompt for call in calls)

    code, report, calls = review()
    assert (code, report["status"], calls) == (0, "already_reviewed", [])
    assert [each.state for each in pull.reviews if each.body] == ["COMMENTED"] * 4
