"""What people, and agents, change in a spec folder while its stories run."""

import pytest

from tests.rig.puppet import DONE, HANGS, writes
from tests.rig.stories import (
    FOLDER,
    codes,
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

pytestmark = pytest.mark.usefixtures("obedient")


def test_resume_takes_in_the_workspace_the_branch_and_the_checkout(local, agent):
    put_spec(local, {"id": "1", "spec_checkpoint": True})
    tree = workspace_in(run_spec(local))
    save(tree, {path_of("1"): story_file("ready-for-dev", plan="My plan."), f"{FOLDER}/SPEC.md": "# Theirs\n"})
    local.push({"pushed.md": "Pushed.\n"})
    edited = manifest({"id": "1", "invoke_dev_with": "Mind the tax"})
    save(local.checkout, {f"{FOLDER}/stories.yaml": edited, f"{FOLDER}/SPEC.md": "# Mine\n"})

    conflicted = local.undraft("resume")

    assert conflicted.returncode == 3 and f"{FOLDER}/SPEC.md conflict" in conflicted.stderr
    save(tree, {f"{FOLDER}/SPEC.md": "# Mine\n"})
    plans = []
    agent.story = [lambda call: plans.append((call.folder / path_of("1")).read_text()) or obeys(call)]
    assert local.undraft("resume").returncode == 0
    assert "My plan." in plans[0] and "Mind the tax" in agent.prompts("story")[1] and "pushed.md" in local.files()


def test_a_push_that_conflicts_with_the_workspace_pauses_until_it_is_resolved(local, agent):
    put_spec(local, {"id": "1", "spec_checkpoint": True})
    tree = workspace_in(run_spec(local))
    save(tree, {"README.md": "Here.\n"})
    local.push({"README.md": "There.\n"})

    for _ in range(2):
        done = local.undraft("resume")
        assert done.returncode == 3 and "conflict with the workspace in README.md" in done.stderr
    save(tree, {"README.md": "Here and there.\n"})
    local.git("switch", "--force", local.branch)
    save(local.checkout, {path_of("1"): story_file("ready-for-dev", plan="My plan.")})
    assert f"uncommitted edits to {path_of('1')}" in local.undraft("resume").stderr
    local.git("switch", "--force", "main")

    assert local.undraft("resume").returncode == 0 and local.read("README.md") == "Here and there."


def test_only_a_person_changes_what_is_owed_and_no_such_change_is_lost(local, agent):
    first = {"id": "1", "spec_checkpoint": True}
    put_spec(local, first, "2")
    local.configure(review={"panel": [{"lens": "adversarial"}]})
    agent.story = [writes({path_of("2"): story_file("done")}, sets("done", then=codes)), obeys]

    done = run_spec(local)

    assert done.returncode == 3 and "story 2 would be skipped" in done.stderr
    (workspace_in(done) / path_of("2")).unlink()
    assert "went on beyond it" in local.undraft("resume").stderr
    save(workspace_in(done), {path_of("1"): story_file("done", plan="My plan.")})
    assert local.undraft("approve").returncode == 0 and legs(agent) == ["1/plan", "1", "2"]

    local.git("switch", "--create", "notes")
    put_spec(local, first, "2", {"id": "3", "spec_checkpoint": True})
    assert run_spec(local).returncode == 3 and local.is_draft and legs(agent)[3:] == ["3/plan"]


def test_a_fix_round_cannot_mark_a_later_story_done(local, agent):
    put_spec(local, "1", "2")
    agent.story = [sets("done", then=writes({"app.py": "wrong\n"}))]
    agent.implement = [writes({"app.py": "fixed\n", path_of("2"): story_file("done")})]

    done = run_spec(local)

    assert done.returncode == 3 and "changed the schedule" in done.stderr and local.is_draft


def test_a_story_whose_code_is_undone_is_not_finished(local, agent):
    def undo(call):
        (call.folder / "part_1.py").unlink()
        return DONE

    put_spec(local, "1", "2")
    local.configure(ci={"commands": ["test ! -e part_1.py"]})
    agent.story, agent.implement = [sets("done", then=writes({"part_1.py": "built\n"}))], [undo]

    done = run_spec(local)

    assert done.returncode == 3 and "no change is left" in done.stderr and legs(agent) == ["1"]


def test_a_story_that_the_agent_adds_waits_for_a_person(local, agent):
    def adds_one(call):
        call.write({f"{FOLDER}/stories.yaml": manifest("1", "2")})
        return obeys(call)

    put_spec(local, "1")
    agent.story = [adds_one, obeys]

    assert "story 2 was added" in run_spec(local).stderr and legs(agent) == ["1"]
    assert local.undraft("resume").returncode == 0 and legs(agent) == ["1", "2"]


def test_what_the_base_brings_is_no_proof_of_a_storys_work(local, agent):
    put_spec(local, {"id": "1", "spec_checkpoint": True})
    agent.story = [obeys, sets("done")]
    run_spec(local)
    local.push({"news.py": "from main\n"}, "main")
    local.git("worktree", "add", str(tree := local.folder / "merging"), local.branch)
    local.git("merge", "main", cwd=tree)
    local.git("worktree", "remove", str(tree))

    assert "no proof of work" in local.undraft("resume").stderr


def test_a_story_that_is_added_just_before_a_failure_waits_for_a_person_too(local, agent):
    def interrupted(call):
        call.write({f"{FOLDER}/stories.yaml": manifest("1", "2")})
        running.terminate()
        return HANGS

    put_spec(local, "1")
    agent.story = [interrupted]
    running = local.spawn("run", "--spec", FOLDER)
    local.finish(running)

    assert "story 2 was added" in local.undraft("resume").stderr and legs(agent) == ["1"]


def test_a_story_that_comes_with_a_merge_of_the_base_is_not_the_agents_doing(hub, agent):
    def base_moves(call):
        hub.push({"app.py": "theirs\n", f"{FOLDER}/stories.yaml": manifest("1", "2")}, "main")
        return obeys(call)

    put_spec(hub, "1")
    hub.push({f"{FOLDER}/stories.yaml": manifest("1")}, "main")
    agent.story, agent.implement = [base_moves, obeys], [writes({"app.py": "fixed, and theirs\n"})]

    assert run_spec(hub).returncode == 0 and legs(agent) == ["1", "2"]


def test_what_a_force_push_purges_during_a_story_is_not_shown_to_its_reviewers(local, agent):
    put_spec(local, "1", {"id": "2", "spec_checkpoint": True})
    agent.story = [sets("done", then=writes({"app.py": "fixed\n", "dump.csv": "private rows\n"})), obeys]
    run_spec(local)
    kept = {path: local.read(path) + "\n" for path in local.files() if path != "dump.csv"}
    local.git("branch", "--delete", "--force", local.branch)
    local.push(kept)
    reviewed = len(agent.prompts("review"))

    assert local.undraft("resume").returncode == 0
    later = agent.prompts("review")[reviewed:]
    assert later and not any("private rows" in prompt for prompt in later)
