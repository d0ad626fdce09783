"""What a newcomer runs before the first ticket."""

import ast
import json
import re
import shutil
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.rig.programs import program

ROOT = Path(__file__).parents[2]


def diagnoses(world, cwd=None):
    return {found["name"]: found for found in json.loads(world.undraft("doctor", "--json", cwd=cwd).stdout)}


def test_the_declared_libraries_are_the_imported_ones():
    imported = set()
    for file in ROOT.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(file.read_text())) if "sample" not in file.parts else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {name.partition(".")[0] for name in names}
    # SQLAlchemy imports the Postgres driver for us.
    libraries, providers = imported - sys.stdlib_module_names - {"undraft"} | {"psycopg"}, packages_distributions()
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

    assert {re.match(r"[\w-]+", line)[0] for line in declared} == {providers[name][0].lower() for name in libraries}


def test_the_demo_needs_no_python_on_path(local):
    (programs := local.folder / "bin").mkdir()
    for name in ("git", "sh", "bash"):
        (programs / name).symlink_to(shutil.which(name))
    local.env |= {"PATH": str(programs), "TMPDIR": str(local.folder)}

    assert local.undraft("demo").returncode == 0


def test_doctor_says_when_it_checked_no_repository(local):
    assert "none here" in diagnoses(local, cwd=local.folder)["repository"]["detail"]


def test_doctor_says_why_the_forge_is_local_and_what_a_run_there_needs(local):
    local.configure(ci={"commands": []})
    local.git("remote", "add", "origin", "git@git.example.invalid:acme/shop.git")

    found = diagnoses(local)["repository"]

    assert found["ok"] and "GH_HOST" in found["detail"] and "undraft init" in found["detail"]


@pytest.mark.parametrize(
    "origin", ["git@at-work:acme/shop.git", "at-work:acme/shop", "git+ssh://git@at-work/acme/shop"]
)
def test_an_origin_on_an_ssh_host_alias_is_on_the_host_that_it_stands_for(hub, origin):
    program("ssh")
    (settings := hub.folder / "home/.ssh").mkdir()
    (settings / "config").write_text(f"Host at-work\n  HostName {hub.github.host.partition(':')[0]}\n")
    hub.git("remote", "set-url", "origin", origin)

    assert hub.run("--dry-run").returncode == 0


def test_doctor_reads_a_settings_file_that_is_not_committed_yet(local):
    (local.checkout / ".undraft.toml").write_text("[build]\nmax_revision = 1\n")
    mistyped = diagnoses(local)[".undraft.toml"]
    (local.checkout / ".undraft.toml").write_text("[build]\nmax_revisions = 1\n")
    mended = diagnoses(local)[".undraft.toml"]

    assert not mistyped["ok"] and "build.max_revisions" in mistyped["detail"]
    assert mended["ok"] and "as committed" in mended["detail"]


def test_init_saves_the_set_up_of_a_github_repository_that_shows_no_tests(hub):
    (hub.checkout / "package.json").write_text('{"scripts": {"build": "tsc"}}')

    first, second = hub.undraft("init"), hub.undraft("init")

    assert first.returncode == 0 and "npm install" in (hub.home / "config.toml").read_text()
    assert "Saved" in first.stderr and "Saved" not in second.stderr
