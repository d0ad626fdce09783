import subprocess
from pathlib import Path

import yaml

from tests.rig.programs import program

EXAMPLE = Path(__file__).parents[2] / "examples/review.yml"


def test_the_example_workflow_passes_actionlint():
    linted = subprocess.run([program("actionlint"), EXAMPLE], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_example_workflow_gives_a_fork_no_code_no_shell_and_no_write_access_to_files():
    [job] = yaml.safe_load(EXAMPLE.read_text())["jobs"].values()
    assert [name for name, level in job["permissions"].items() if level == "write"] == ["pull-requests"]
    for step in job["steps"]:
        assert "uses" not in step
        assert not any(word in step["run"] for word in ("${{", "checkout", "git "))
    assert ["secrets." in str(step) for step in job["steps"]] == [False, True]
