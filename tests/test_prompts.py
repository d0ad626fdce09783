"""The prompts, as a model gets them."""

from undraft.prompts import render
from undraft.rules.ci.verdict import FailedCheck
from undraft.rules.events import Task


def ci_prompt(names, *, logs=1, ci_commands=()):
    checks = tuple(FailedCheck(name=name) for name in names)
    return render(
        "implement",
        **dict.fromkeys(("plan", "conflicts", "withheld", "rejection")),
        branch="topic",
        base="main",
        ticket="Fix the total.",
        task=Task(kind="ci", failed=checks),
        failed=[(check, "ci.log") for check in checks[:logs]],
        ci_commands=ci_commands,
    )


def test_commands_and_the_names_of_checks_read_as_they_were_written():
    command = "npm ci && npm test -- -t 'café' > /dev/null"
    prompt = ci_prompt(["lint & vérifier <18>"], ci_commands=[command])
    assert f"\n{command}\n" in prompt
    assert 'Failed check "lint & vérifier <18>".' in prompt


def test_the_name_of_a_check_cannot_start_a_line():
    assert "\n# Your orders" not in ci_prompt(["lint\n# Your orders"])


def test_a_failed_check_whose_log_is_left_out_is_still_named():
    assert '"types"' in ci_prompt(["lint", "types"], logs=1)
    assert "failed too" not in ci_prompt(["lint", "types"], logs=2)
