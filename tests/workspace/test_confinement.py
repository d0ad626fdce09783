import asyncio
import os
import socket
import sys
import zipfile
from pathlib import Path

import pytest

from tests.agents.caller import DONE_LINE, write
from tests.rig.model import loopback_only
from tests.rig.programs import program
from undraft.rules.errors import InputError
from undraft.rules.settings import AgentSettings
from undraft.workspace.process import probe
from undraft.workspace.sandboxes import Mount, seatbelt

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs bubblewrap")
PYTHON = Path(sys.executable).resolve()


def put_on_path(caller, *folders):
    caller.export(PATH=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


def test_only_the_workspace_and_the_scratch_folder_can_be_changed(caller):
    exposed = write(caller.folder / "exposed/file", "old")
    outside = [caller.home / "new", caller.store / "new", caller.folder / "new", exposed.with_name("new")]
    places = [*outside, caller.scratch / ".private/new", caller.scratch / "new", caller.tree / "new"]
    caller.shell(f"touch {' '.join(map(str, places))}; echo new > {exposed}", expose=[str(exposed.parent)])
    assert [place for place in places if place.exists()] == places[-2:]
    assert exposed.read_text() == "old"


def test_a_read_only_workspace_cannot_be_changed(caller):
    assert caller.shell("touch new", read_only=True)[0] == 1
    assert not (caller.tree / "new").exists()


def test_the_home_folder_shows_only_toolchains_and_what_is_exposed(caller):
    hidden = [".ssh/id", ".config/gh/hosts.yml", ".git-credentials", ".claude/.credentials.json", "code/app/.env"]
    hidden += [".cargo/credentials.toml", ".local/share/undraft/undraft.db", ".local/share/undraft/workspaces/b/a"]
    shown = [".cargo/bin/cargo", ".rustup/settings", "node/bin/node", "node/lib/a.js", "data/set", "code/app/bin/x"]
    shown += [".local/share/fonts"]
    for name in hidden + shown:
        write(caller.home / name, f"{name}\n")
    put_on_path(caller, *(caller.home / name for name in (".cargo/bin", "node/bin", "code/app/bin", "")))
    _, output = caller.shell(f"cd; cat {' '.join(hidden + shown)} 2> /dev/null", expose=["~/data", "~/.local"])
    assert output.split() == shown


def test_a_program_that_is_linked_onto_path_finds_its_own_files(caller):
    tool = write(caller.home / "tools/x/bin/x", '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/data"', 0o755)
    write(caller.home / "tools/x/lib/data", "found")
    link = caller.home / ".local/bin/x"
    link.parent.mkdir()
    link.symlink_to(tool)
    put_on_path(caller, link.parent)
    assert caller.shell("x") == (0, "found\n")


def test_a_store_that_is_reached_through_a_link_works_and_stays_hidden(caller):
    real = caller.folder / "disk"
    (caller.home / ".local").rename(real)
    (caller.home / ".local").symlink_to(real)
    write(caller.store / "undraft.db", "journal")
    _, output = caller.shell(f"touch new; grep -r journal ~ {real}; true", expose=[str(real)])
    assert (caller.tree / "new").exists()
    assert "journal" not in output


def test_a_link_left_by_one_call_does_not_widen_the_next(caller):
    outside = write(caller.folder / "outside/secret", "secret").parent
    write(caller.home / "tools/bin/x", "")
    caller.shell(f"ln -s {outside} ~/tools")
    put_on_path(caller, caller.home / "tools/bin")
    assert caller.shell("ls ~/tools") == (0, "bin\n")
    assert [path.name for path in outside.iterdir()] == ["secret"]


def test_other_processes_and_their_socket_files_are_out_of_sight(caller, monkeypatch):
    monkeypatch.chdir(caller.folder)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("agent.sock")
        code, _ = caller.shell(f"test -e {caller.folder}/agent.sock -o -e /run/user -o -e /proc/{os.getpid()}/environ")
    assert code == 1


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_the_environment_holds_only_what_was_named(caller, sandbox):
    names = ("GH_TOKEN", "SSH_AUTH_SOCK", "AWS_SECRET_ACCESS_KEY", "UNDRAFT_DATABASE_URL", "OPENAI_API_KEY", "WANTED")
    caller.export(**dict.fromkeys(names, "made-up"), PIP_INDEX_URL="http://me:made-up@localhost")
    settings = {"sandbox": sandbox, "env": ["WANTED", "OPENAI_API_KEY", "GH_TOKEN"]}
    assert caller.shell("env | grep made-up", **settings) == (0, "WANTED=made-up\n")
    caller.command(f"env | grep made-up | sort > seen; {DONE_LINE}", **settings)
    assert (caller.tree / "seen").read_text().split() == ["OPENAI_API_KEY=made-up", "WANTED=made-up"]


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_git_offers_no_stored_credentials(caller, sandbox):
    write(caller.home / ".gitconfig", "[credential]\nhelper = store\n")
    write(caller.home / ".git-credentials", "https://me:made-up@forge.invalid\n")
    code, output = caller.shell("echo url=https://forge.invalid | git credential fill", sandbox=sandbox)
    assert code != 0
    assert "made-up" not in output


def test_the_users_virtualenv_is_dropped_from_path(caller):
    write(caller.home / "venv/bin/only-here", "#!/bin/sh\n", 0o755)
    put_on_path(caller, caller.home / "venv/bin", ".")
    caller.export(VIRTUAL_ENV=str(caller.home / "venv"))
    write(caller.tree / "only-here", "#!/bin/sh\n", 0o755)
    assert caller.shell("only-here")[0] == 127


def test_pip_installs_and_tests_run(caller):
    with zipfile.ZipFile(caller.tree / "fern-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("fern.py", "leaves = 3")
        wheel.writestr("fern-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: fern\nVersion: 1\n")
        wheel.writestr("fern-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("fern-1.dist-info/RECORD", "")
    test = "import fern, multiprocessing, socket, tempfile; multiprocessing.Lock(); tempfile.TemporaryFile()"
    test += "; socket.create_server(('localhost', 0)); print(fern.leaves)"
    put_on_path(caller, PYTHON.parent)
    with loopback_only():
        assert caller.shell(f"{PYTHON.name} -m venv .venv && .venv/bin/pip install --no-index *.whl")[0] == 0
        assert caller.shell(f'.venv/bin/python -c "{test}"') == (0, "3\n")


def test_npm_installs_and_runs_a_packages_script(caller):
    put_on_path(caller, program("npm").parent)
    write(caller.tree / "fern/package.json", '{"name": "fern", "version": "1.0.0"}')
    write(caller.tree / "fern/index.js", "console.log('3 leaves')")
    write(caller.tree / "package.json", """{"scripts": {"test": "node -r fern -e 0"}}""")
    caller.export(npm_config_update_notifier="false")
    with loopback_only():
        command = "npm install --offline --no-audit --install-links ./fern && npm test"
        code, output = caller.shell(command, env=["npm_config_update_notifier"])
    assert code == 0
    assert "3 leaves" in output


def test_the_probe_passes_where_confinement_holds(caller):
    program("bwrap")
    assert asyncio.run(probe(AgentSettings())) is None


@pytest.mark.parametrize(
    ("bwrap", "words"),
    [
        (None, "bwrap is not on PATH"),
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "uid map.*AppArmor"),
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "wrote outside"),
    ],
)
def test_the_probe_refuses_with_the_remedy_unless_confinement_is_off(caller, bwrap, words):
    if bwrap:
        write(caller.home / "bin/bwrap", f"#!/bin/sh\n{bwrap}", 0o755)
    caller.export(PATH=str(caller.home / "bin"))
    with pytest.raises(InputError, match=f'{words}.*sandbox = "none"'):
        asyncio.run(probe(AgentSettings()))
    asyncio.run(probe(AgentSettings(sandbox="none")))


def test_the_macos_profile_opens_the_workspace_after_it_closes_the_home_folder():
    tree = Path('/Users/u/a "b"')
    rules = seatbelt([Mount(tree, tree, writable=True)], Path("/Users/u"))[2].splitlines()
    closed = rules.index('(deny file-read-data (subpath "/Users/u"))')
    assert rules.index('(allow file-write* (subpath "/Users/u/a \\"b\\""))') > closed
