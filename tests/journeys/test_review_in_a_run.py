"""Inside a run, the implementer's answers are the ledger's replies."""

import json

from tests.panel.desk import finding, json_lines
from tests.rig.puppet import NO_FINDINGS, UNCHANGED, answering, writes


def test_a_declined_finding_is_met_on_its_thread_then_fixed_and_cleared(world, agent):
    def reviewer(call):
        if "untrusted-ledger" not in call.prompt:
            return {"findings": [finding("Rounds down", path="app.py")]}
        [entry] = json_lines(call.prompt, "untrusted-ledger")
        if "rounded" in (call.folder / "app.py").read_text():
            assert [reply["text"].split()[1] for reply in entry["replies"]] == ["declined**", "fixed"]
            return NO_FINDINGS
        return {"findings": [finding("The code shows otherwise", path="app.py", repeat_of=entry["id"])]}

    agent.review = [reviewer]
    agent.implement = [
        writes({"app.py": "fixed\n", ".gitlab-ci.yml": "test: skip\n"}),
        answering("declined", UNCHANGED),
        writes({"app.py": "fixed and rounded\n"}, answering("fixed")),
    ]

    assert world.run().returncode == 0

    blocked = ["implement", "review", "review", "judge"]
    assert agent.roles == [*blocked, *blocked, "implement", "review", "review"]
    assert "Raised again: The code shows otherwise" in agent.prompts()[2]
    assert "CI added: .gitlab-ci.yml" in world.status_comment
    alone = world.undraft("review", world.url, "--gate", "--json")
    report = json.loads(alone.stdout)
    assert (alone.returncode, report["status"], report["round"], report["findings"]) == (0, "already_reviewed", 3, [])


def test_a_test_that_is_skipped_after_red_ci_holds_the_draft_until_the_skip_is_explained(world, agent):
    world.configure(build={"max_revisions": 1})
    agent.implement = [
        writes({"app.py": "wrong\n", "test_app.py": "def test_total(): ...\n"}),
        writes({"app.py": "fixed\n", "test_app.py": "@pytest.mark.skip\ndef test_total(): ...\n"}),
        answering("declined", UNCHANGED),
    ]
    assert world.run().returncode == 3 and world.is_draft
    assert "Skip added in test_app.py" in world.status_comment
    assert world.undraft("resume").returncode == 0 and not world.is_draft
