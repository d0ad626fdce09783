"""The checks before a run, and the commands that only look."""

import json

import pytest

from tests.rig.puppet import writes


def assert_refused(world, done, *words):
    assert (done.returncode, done.stdout) == (2, "")
    assert all(word in done.stderr for word in words)
    assert not world.store.runs() and not world.agent.calls and not world.tip()


def test_mistakes_on_the_local_forge_start_nothing(local):
    assert_refused(local, local.undraft("run", "-m", "Fix", cwd=local.folder), "not inside a git repository")
    assert_refused(local, local.run("--base", "nowhere"), "no branch nowhere")
    assert_refused(local, local.undraft("run", "missing.md"), "missing.md")
    assert_refused(local, local.undraft("run", "-m", "caf\udce9"), "not UTF-8")
    assert_refused(local, local.undraft("run", "7"), "needs GitHub")
    local.push({"go.mod": "module shop\n"}, "main")
    local.configure(ci={"commands": []})
    assert_refused(local, local.run(), "--no-ci", "go test ./...")
    local.configure(agent={"command": ["no-such-agent"]})
    assert_refused(local, local.run("--no-ci"), "no-such-agent")
    local.configure(repo={"acme/shop": {"budget": {"day_usd": 5}}})
    assert_refused(local, local.run("--no-ci"), "day_usd is for all repositories")
    local.git("init", "--quiet", "empty", cwd=local.folder)
    assert_refused(local, local.undraft("run", "-m", "Fix", cwd=local.folder / "empty"), "no commit")


def test_mistakes_on_github_start_nothing(hub):
    assert_refused(hub, hub.undraft("run", "99"), "99")
    assert_refused(hub, hub.undraft("run", "acme/other#1"), "acme/other", "acme/shop")
    hub.push({"mine.py": "x\n"}, "by-hand")
    pull = hub.repo.open_pull("by-hand", body="Fixes #1")
    assert_refused(hub, hub.run(), pull.url)
    hub.issue.close()
    assert_refused(hub, hub.run(), "is closed")
    del hub.env["GH_TOKEN"]
    assert_refused(hub, hub.run(), "GH_TOKEN")


def test_a_dry_run_shows_the_plan_and_writes_nothing(hub):
    done = hub.run("--dry-run")

    assert done.returncode == 0 and hub.branch in done.stdout and "$25" in done.stdout
    assert not hub.github.writes and not hub.store.runs() and not hub.agent.calls


def test_settings_come_from_the_base_branch_and_later_layers_win(local):
    local.push({".undraft.toml": '[build]\nmax_revisions = 2\nplan = "machine"\nsetup = ["make"]\n'}, "main")
    (local.checkout / ".undraft.toml").write_text("[build]\nsetup = []\n")
    local.configure(build={"setup": ["mine"]}, repo={str(local.checkout): {"build": {"max_revisions": 3}}})

    done = local.run("--dry-run", "--json", "--plan", "human")

    facts = json.loads(done.stdout)
    assert (facts["set-up"], facts["revisions"], facts["plan"]) == ("make", "at most 3", "human")
    assert ".undraft.toml differs" in done.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[build]\nmax_revision = 2\n", "build.max_revisions"),
        ('[agent]\nsandbox = "none"\n', "config.toml"),
        ('[notify]\nurls = ["json://127.0.0.1"]\n', "config.toml"),
        ("[ci]\ntimeout = 60\n", "with a unit"),
    ],
)
def test_a_repositorys_bad_settings_are_refused_by_name(local, text, words):
    local.push({".undraft.toml": text}, "main")

    assert_refused(local, local.run(), ".undraft.toml", words)


def test_init_saves_commands_that_a_run_then_uses_and_keeps_the_users_comments(local):
    local.push({"Makefile": "test:\n\tgrep fixed app.py\n"}, "main")
    local.configure(ci={"commands": []})
    config = local.home / "config.toml"
    config.write_text(f"# Mine\n{config.read_text()}")

    assert "make test" in local.undraft("init").stdout

    assert config.read_text().startswith("# Mine\n")
    assert json.loads(local.run("--dry-run", "--json").stdout)["CI"] == "make test"


def test_what_init_saves_for_a_github_repository_also_serves_its_local_runs(hub):
    hub.push({"Makefile": "test:\n"}, "main")
    hub.git("pull", "--quiet", str(hub.repo.path), "main")
    hub.undraft("init")

    assert json.loads(hub.undraft("run", "-m", "Fix", "--local", "--dry-run", "--json").stdout)["CI"] == "make test"


def test_init_does_not_outrank_the_commands_that_the_repository_sets(local):
    local.push({"Makefile": "test:\n", ".undraft.toml": '[ci]\ncommands = ["ours"]\n'}, "main")

    assert "ci.commands is already set" in local.undraft("init").stderr
    assert "make test" not in (local.home / "config.toml").read_text()


def test_a_secret_in_a_ticket_names_no_branch_and_is_not_stored(local):
    local.env["MY_API_KEY"] = secret = "q7Zr2Lp9Xc4Vb8Nm1Kd6Hs3Tw5Yf"

    done = local.undraft("run", "-m", f"Rotate {secret} now")

    assert done.returncode == 0 and secret[:8] not in done.stdout + done.stderr + str(local.store.runs())


def test_a_word_that_could_be_a_slip_is_refused(local, agent):
    local.run()

    slips = [local.undraft("reply", local.show()["id"]), local.undraft("approve", cwd=local.folder)]

    assert [done.returncode for done in slips] == [2, 2] and len(agent.calls) == 3


def test_status_show_and_logs_find_a_run_by_id_start_or_ticket(local, agent):
    agent.implement = [writes({"app.py": "fixed\n"}, {"status": "done", "summary": "Plain \x1b[2J ##[error]text"})]
    local.run()
    local.undraft("run", "-m", "Another change")

    newer, older = json.loads(local.undraft("status", "--json").stdout)

    assert newer["ticket"].startswith("Another-change") and older["cost_usd"] is None
    assert (older["state"], older["branch"], older["url"]) == ("ready", local.branch, local.url)
    assert local.show(older["id"][:6])["id"] == local.show(local.ticket)["id"] == older["id"]
    unnamed = local.undraft("show")
    assert unnamed.returncode == 2 and older["id"] in unnamed.stderr and newer["id"] in unnamed.stderr
    shown = local.undraft("show", older["id"]).stdout
    assert "Plain" in shown and "\x1b" not in shown and "##[" not in shown
    assert local.undraft("logs", older["id"]).stdout.count("==> call") == 3


def test_doctor_reports_every_fault_with_its_remedy(hub):
    assert hub.undraft("doctor").returncode == 0
    del hub.env["GH_TOKEN"]
    hub.configure(agent={"command": ["no-such-agent"]})

    done = hub.undraft("doctor")

    assert done.returncode == 1 and "GH_TOKEN" in done.stdout and "no-such-agent" in done.stdout
