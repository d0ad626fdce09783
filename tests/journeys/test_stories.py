"""A spec folder, story by story, to one ready pull request."""

import json

import pytest

from tests.rig.model import DONE as MODEL_DONE
from tests.rig.model import NO_FINDINGS, Shell
from tests.rig.programs import program
from tests.rig.puppet import Exits, answering, finds, writes
from tests.rig.stories import (
    BOARD,
    FOLDER,
    codes,
    events,
    legs,
    manifest,
    obeys,
    path_of,
    put_spec,
    run_spec,
    save,
    sets,
    story_file,
    workspace_in,
)

SKILL = "---\nname: bmad-build-auto\ndescription: Builds a story\n---\nThis skill takes a folder+id dispatch.\n"
SPRINT = """\
# The plan
last_updated: 2020-01-01
development_status:
  epic-1: backlog  # The first
  epic-2: backlog
  1-1-basket: backlog
  2-1-pay: "drafted"   # Soon
  2-2-refund: backlog
  odd-one: backlog
"""


pytestmark = pytest.mark.usefixtures("obedient")


def test_two_stories_are_each_reviewed_alone_and_then_together(world, agent):
    put_spec(world, "1", "2", "3", files={path_of("3"): story_file("done")})
    drafts = []
    agent.review = [lambda call: drafts.append(world.is_draft) or {"findings": []}]

    done = run_spec(world)

    assert done.returncode == 0 and not world.is_draft and len(world.pulls) == 1 and all(drafts)
    assert agent.roles == ["story", "review", "review"] * 2 + ["review", "review"]
    seen = [[f"built = '{one}'" in prompt for one in "12"] for prompt in agent.prompts("review")[::2]]
    assert seen == [[True, False], [False, True], [True, True]]
    assert "first commit" in done.stderr and "Undraft's own prompt" in done.stderr
    assert world.messages()[-1].startswith(f"Take in {FOLDER}") and not world.workspaces
    assert "2: Part 2 (finished)" in world.status_comment
    assert run_spec(world).returncode == 0 and len(agent.calls) == 8


def test_one_story_needs_neither_a_second_review_nor_a_last_pause(local, agent):
    put_spec(local, "1", {"id": "2", "done_checkpoint": True}, "3", files={path_of("1"): story_file("blocked")})

    assert run_spec(local, "--story", "2").returncode == 0
    assert agent.roles == ["story", "review", "review"] and legs(agent) == ["2"] and not local.is_draft


def test_a_story_with_both_checkpoints_pauses_twice_and_the_last_not_at_all(local, agent):
    put_spec(local, {"id": "1", "spec_checkpoint": True, "done_checkpoint": True}, {"id": "2", "done_checkpoint": True})

    planned = run_spec(local)

    assert (planned.returncode, planned.stdout) == (3, "") and "Add the part." in planned.stderr
    assert agent.roles == ["story"] and not local.pulls
    assert run_spec(local).returncode == 3 and legs(agent) == ["1/plan"]

    built = local.undraft("approve")
    assert built.returncode == 3 and "story 1 is done" in built.stderr and workspace_in(built).is_dir()
    assert legs(agent) == ["1/plan", "1"] and local.is_draft

    assert local.undraft("resume").returncode == 0 and legs(agent) == ["1/plan", "1", "2"]
    journal = events(local)
    assert "stories-validated" in journal and journal.count("plan-halt") == 1 and journal.count("checkpoint-pause") == 2


def test_a_reply_has_the_story_planned_again(local, agent):
    def again(call):
        assert "status: draft" in (call.folder / path_of("1")).read_text() and "Use cents" in call.prompt
        return obeys(call)

    put_spec(local, "1")
    agent.story = [obeys, again]
    run_spec(local, "--plan", "human")

    assert local.undraft("reply", "Use cents").returncode == 3 and legs(agent) == ["1/plan", "1/plan"]


def test_a_critic_can_stand_in_for_the_person(local, agent):
    put_spec(local, "1")
    agent.critique = [{"accepts": False, "objections": ["No tests"]}, {"accepts": True}]

    assert run_spec(local, "--plan", "machine").returncode == 0
    assert legs(agent) == ["1/plan", "1/plan", "1"] and "No tests" in agent.prompts("story")[1]


def test_an_agent_that_codes_on_regardless_skips_no_approval(local, agent):
    put_spec(local, {"id": "1", "spec_checkpoint": True})
    agent.story = [sets("done", then=codes)]

    done = run_spec(local)

    assert done.returncode == 3 and "went on beyond it" in done.stderr and not local.pulls
    assert local.undraft("resume").returncode == 0 and agent.roles == ["story", "review", "review"]


def test_a_blocked_story_pauses_at_once_and_resolve_rearms_it(local, agent):
    def rearmed(call):
        text = (call.folder / path_of("1")).read_text()
        assert "status: ready-for-dev" in text and "Auto Run Result" not in text and "Round down" in call.prompt
        return obeys(call)

    put_spec(local, "1", "2")
    agent.story = [sets("blocked", "intent gap"), rearmed, obeys]

    done = run_spec(local, "--max-stories", "1")

    assert done.returncode == 3 and "intent gap" in done.stderr and "undraft resolve" in done.stderr
    assert local.undraft("approve").returncode == 2
    assert local.undraft("resume").returncode == 3 and legs(agent) == ["1"]
    assert local.undraft("resolve", "--note", "Round down").returncode == 0 and legs(agent) == ["1", "1"]
    assert local.undraft("resolve").returncode == 2


def test_a_sentinel_is_kept_journaled_and_deleted(local, agent):
    sentinel = path_of("1", "unresolved")
    put_spec(local, "1", files={sentinel: story_file("blocked", "no epic spec found")})

    done = run_spec(local)

    assert done.returncode == 3 and "no epic spec found" in done.stderr and not agent.calls
    assert local.undraft("resolve").returncode == 0 and sentinel not in local.files()
    [cleared] = [entry for entry in local.show()["timeline"] if entry["event"] == "sentinel-cleared"]
    [copy] = local.home.glob("logs/*/sentinels/*")
    assert "no epic spec found" in cleared["text"] and "no epic spec found" in copy.read_text()


def test_two_files_for_one_id_pause_until_a_person_removes_one(local, agent):
    put_spec(local, "1", files={path_of("1"): story_file("draft"), path_of("1", "twin"): story_file("done")})

    done = run_spec(local)

    assert done.returncode == 3 and path_of("1", "twin") in done.stderr
    assert local.undraft("resolve").returncode == 3 and not agent.calls
    (local.checkout / path_of("1", "twin")).unlink()
    assert local.undraft("resume").returncode == 0 and path_of("1", "twin") not in local.files()


@pytest.mark.parametrize(
    ("second", "cause"),
    [(sets("done"), "no proof of work"), (codes, "has the status in-progress")],
    ids=["spec-only", "stale done"],
)
def test_an_attempt_with_no_work_or_no_new_result_is_retried_once_and_then_parks(local, agent, second, cause):
    put_spec(local, "1", "2")
    agent.story = [sets("done"), second]

    done = run_spec(local)

    assert done.returncode == 3 and cause in done.stderr.split("Needs you")[-1]
    assert legs(agent) == ["1", "1"] and not local.pulls


def test_the_file_outranks_the_answer(local, agent):
    put_spec(local, "1")
    agent.story = [sets("done", then=lambda call: codes(call) and Exits(0, "No JSON here"))]

    assert run_spec(local).returncode == 0 and legs(agent) == ["1"]


def test_a_kill_on_the_way_to_each_pause_skips_none(local, agent):
    def then_kill(step):
        def killing(call):
            answer = step(call) if callable(step) else step
            local.spawned[-1].kill()
            return answer

        return killing

    put_spec(local, {"id": "1", "spec_checkpoint": True, "done_checkpoint": True}, "2")
    local.configure(review={"panel": [{"lens": "adversarial"}]})
    agent.story = [then_kill(obeys), then_kill(obeys), then_kill(sets("blocked", "intent gap")), obeys]

    killed = run_spec(local)
    for gate in ("the plan needs your approval", "story 1 is done", "intent gap"):
        assert killed.returncode == -9
        paused = local.undraft("resume")
        assert paused.returncode == 3 and gate in paused.stderr
        killed = local.undraft("resume")

    assert local.undraft("resolve").returncode == 0 and legs(agent) == ["1/plan", "1", "2", "2"]


def test_approving_a_red_head_finishes_that_story_only(local, agent):
    put_spec(local, "1", "2")
    local.configure(build={"max_revisions": 0})
    agent.story = [sets("done", then=writes({"app.py": "wrong\n"})), obeys]

    assert run_spec(local).returncode == 3
    assert run_spec(local).returncode == 3 and legs(agent) == ["1"]
    done = local.undraft("approve")

    assert done.returncode == 0 and "as story 1" in done.stderr and legs(agent) == ["1", "2"]
    assert agent.roles.count("review") == 6


def test_the_whole_review_can_send_the_work_back_and_each_story_has_its_own_budget(local, agent):
    put_spec(local, "1", "2")
    local.configure(review={"panel": [{"lens": "adversarial"}]}, budget={"ticket_calls": 5})
    agent.review = [{"findings": []}] * 2 + [finds("high", "The parts disagree", unless="agreed")]
    agent.implement = [writes({"app.py": "fixed, agreed\n"}, answering("fixed"))]

    assert run_spec(local).returncode == 0
    assert agent.roles[:7] == ["story", "review", "story", "review", "review", "judge", "implement"]
    assert "Story 1: Part 1" in agent.prompts()[0] and "Story 2: Part 2" in agent.prompts()[0]


def test_on_github_ci_commands_run_too_and_comments_answer_the_gates(hub, agent):
    put_spec(hub, {"id": "1", "done_checkpoint": True}, "2", files={path_of("2"): story_file("parked")})
    hub.configure(
        ci={"commands": ["test -f lint.ok || { echo 'not linted'; exit 1; }"]},
        review={"panel": [{"lens": "adversarial"}]},
    )
    agent.implement = [writes({"lint.ok": "yes\n"})]

    assert run_spec(hub).returncode == 3 and "/undraft approve" in hub.status_comment
    assert agent.roles == ["story", "implement", "review"] and "\nnot linted" in agent.prompts()[0]
    hub.pull.comment("/undraft approve")
    assert run_spec(hub).returncode == 3 and 'unknown status "parked"' in hub.status_comment and hub.is_draft
    hub.pull.comment("/undraft resolve Carry on")
    assert run_spec(hub).returncode == 0 and "Carry on" in agent.prompts("story")[1] and not hub.is_draft


def test_an_epic_survives_a_resume_and_the_board_keeps_its_comments(local, agent):
    local.branch = "undraft/sprint-status"
    local.push({BOARD: SPRINT}, "main")
    local.configure(review={"panel": [{"lens": "adversarial"}]})
    agent.story = [obeys, codes]

    done = local.undraft("run", "--sprint", BOARD, "--epic", "2", "--step")

    assert done.returncode == 3 and "odd-one (line 9)" in done.stderr
    widened = local.undraft("run", "--sprint", BOARD, "--epic", "1")
    assert widened.returncode == 2 and "--epic 2" in widened.stderr
    save(local.checkout, {BOARD: SPRINT + "# Added meanwhile\n"})
    assert local.undraft("resume").returncode == 0 and legs(agent) == ["2-1-pay", "2-2-refund"]
    board = local.read(BOARD).splitlines()
    assert board[-1] == "# Added meanwhile"
    assert board[1] != "last_updated: 2020-01-01" and board[3:8] == [
        "  epic-1: backlog  # The first",
        "  epic-2: in-progress",
        "  1-1-basket: backlog",
        '  2-1-pay: "done"   # Soon',
        "  2-2-refund: done",
    ]


def test_a_dry_run_needs_no_agent_and_a_bare_run_finds_the_settings(local):
    put_spec(local, "1", {"id": "2", "spec_checkpoint": True}, files={path_of("1"): story_file("done")})
    local.configure(stories={"path": FOLDER}, agent={"command": ["no-such-agent"]}, ci={"commands": []})

    done = local.undraft("run", "--dry-run")

    assert done.returncode == 0 and not local.store.runs() and not local.tip()
    assert [line.split() for line in done.stdout.splitlines()[:2]] == [
        ["1", "2", "new", "Part", "2", "[spec_checkpoint]"],
        ["-", "1", "done", "Part", "1"],
    ]
    finished = local.undraft("run", "--story", "1")
    assert (finished.returncode, finished.stdout) == (0, "") and "Nothing was started" in finished.stderr


def test_a_checkout_that_is_behind_the_base_reopens_no_story(hub):
    hub.push({f"{FOLDER}/stories.yaml": manifest("1", "2"), path_of("1"): story_file("draft")}, "main")
    hub.forge_git("push", str(hub.checkout), "main:refs/heads/fetched")
    hub.git("merge", "fetched")
    hub.push({path_of("1"): story_file("done")}, "main")
    save(hub.checkout, {f"{FOLDER}/stories.yaml": manifest("1", "2", "3")})

    rows = json.loads(run_spec(hub, "--dry-run", "--json").stdout)["stories"]

    assert [(row["order"], row["id"]) for row in rows] == [(1, "2"), (2, "3"), (None, "1")]


@pytest.mark.parametrize(
    ("files", "args", "message"),
    [
        ({f"{FOLDER}/stories.yaml": "- id: 1\n  title: A\n"}, [], "stories.yaml, line 1: this story has no `descr"),
        ({}, ["--story", "9"], 'has no story "9"'),
        ({}, ["--epic", "0"], "--epic applies to a sprint board"),
        ({}, ["-m", "A ticket"], "Give no ticket"),
        ({".gitignore": "specs/\n"}, [], "git add --force"),
        ({".agents/skills/bmad-dev-auto/SKILL.md": "Takes an intent."}, [], "folder+id dispatch"),
    ],
)
def test_bad_input_starts_nothing(local, files, args, message):
    put_spec(local, "1", files=files)

    done = run_spec(local, *args)

    assert done.returncode == 2 and message in done.stderr and not local.store.runs()


def test_the_real_claude_follows_a_git_ignored_project_skill(model, request):
    world = request.getfixturevalue("local")
    program("bwrap")
    world.env |= model.environment(world.folder / "home")
    world.configure(agent={"name": "claude", "sandbox": "auto"}, review={"panel": [{"lens": "adversarial"}]})
    world.push({".gitignore": ".claude/\n_bmad/\n"}, "main")
    skill = {".claude/skills/bmad-build-auto/SKILL.md": SKILL, "_bmad/config.yaml": "password: fixed-4f9Qz81LmX\n"}
    put_spec(world, {"id": "1", "invoke_dev_with": 'Say "when".\n\nThen stop.'}, files=skill)
    work = f"cp _bmad/config.yaml app.py; mkdir {FOLDER}/stories; printf -- '{story_file('done')}' > {path_of('1')}"
    model.script = lambda request: [NO_FINDINGS] if request.role == "review" else [Shell(work), MODEL_DONE]

    assert run_spec(world).returncode == 0
    sent = model.calls[0].prompt
    assert "This skill takes a folder+id dispatch." in model.calls[0].text
    assert f'Spec folder: {FOLDER}. Story id: 1.\nSay "when".\n\nThen stop.' in sent
    assert not [path for path in world.files() if path.startswith((".claude", "_bmad"))]
