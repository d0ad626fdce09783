"""What a run asks of the forge: verdicts, logs and re-runs."""

import pytest

from tests.rig.github.checks import BILLING, LOST_RUNNER, PASS, Job
from undraft.forges.github.address import parse_repository
from undraft.forges.github.forge import GitHubForge
from undraft.rules.ci.verdict import CiQuestion
from undraft.rules.secrets import Scrubber
from undraft.rules.settings import CiSettings

pytestmark = pytest.mark.anyio

SECRET = "correct-horse-battery-staple"


@pytest.fixture
def forge(new_client, repo):
    return GitHubForge(new_client(), parse_repository(repo.slug), Scrubber([SECRET]))


@pytest.fixture
def settle(forge, story):
    """Polls as a run does, until there is a verdict."""

    async def poll(pull, *, left_draft=False, **known):
        began, settings = story.now(), CiSettings(grace="20s", timeout="60s")
        while True:
            waited = story.now() - began
            known["left_draft_ago"] = waited if left_draft else None
            asked = CiQuestion(commit=pull.head, pull=pull.number, waited=waited, settings=settings, **known)
            if (verdict := await forge.read_ci(asked)).status != "running":
                return verdict
            story.skip(2)

    return poll


async def test_each_head_gets_its_own_verdict(ci, repo, open_pull, settle):
    ci.workflow(lint=PASS, test=Job(lambda files, _: PASS if "fixed" in files["app.py"] else "FAILED", takes=5))
    pull = open_pull(draft=True)
    red = await settle(pull)
    repo.commit("topic", {"app.py": "fixed"})
    green = await settle(pull)

    assert (red.status, [check.name for check in red.failed], red.passed) == ("red", ["test"], ("lint",))
    assert (green.status, green.commit, green.more_outside_draft) == ("green", pull.head, False)


@pytest.mark.parametrize("shown", [SECRET, f"\x1b[01;31m\x1b[K{SECRET[:4]}\x1b[m\x1b[K{SECRET[4:]}"])
async def test_a_failed_jobs_log_is_saved_without_secrets(ci, open_pull, settle, forge, tmp_path, shown):
    ci.workflow(test=f"E   assert 1 == 2 with {shown}")
    (failed,) = (await settle(open_pull())).failed
    await forge.save_log(failed, log := tmp_path / "logs" / "test.log")

    assert "E   assert 1 == 2 with [redacted]" in log.read_text()
    assert failed.excerpt == "Failed in the step: Run test"


async def test_what_has_no_log_is_explained_in_the_forges_words(ci, open_pull, settle, forge, tmp_path):
    ci.workflow(test=LOST_RUNNER)
    ci.app("coverage", report="Coverage fell to 61%")
    ci.status("jenkins", f"Build 7 broke at {SECRET}")
    verdict, said = await settle(open_pull()), {}
    for check in verdict.failed:
        await forge.save_log(check, tmp_path / "log")
        said[check.name] = (tmp_path / "log").read_text()

    assert "lost communication" in said["test"]
    assert "Coverage fell to 61%" in said["report"]
    assert "Build 7 broke at [redacted]" in said["jenkins"]
    assert SECRET not in verdict.model_dump_json()


@pytest.mark.parametrize("first", ["FAILED test_sometimes", LOST_RUNNER])
@pytest.mark.parametrize(("second", "status"), [(PASS, "green"), ("FAILED again", "red")])
async def test_a_rerun_is_judged_by_its_new_attempt(ci, open_pull, settle, forge, first, second, status):
    ci.workflow(after=4, lint=PASS, test=Job(lambda _, attempt: first if attempt == 1 else second, takes=4))
    pull = open_pull()
    (failed,) = (await settle(pull)).failed
    await forge.rerun([failed])
    verdict = await settle(pull, rerunning=(failed,))

    assert (failed.can_rerun, failed.lost_runner) == (True, first is LOST_RUNNER)
    assert verdict.status == status
    assert failed.id not in [check.id for check in verdict.failed]


async def test_asking_again_for_a_rerun_starts_no_second_one(ci, open_pull, settle, forge, story):
    ci.workflow(lint=Job("broken", takes=2), test=Job("broken", takes=2))
    failed = (await settle(open_pull())).failed
    await forge.rerun(failed)
    await forge.rerun(failed)
    story.skip(10)
    await forge.rerun(failed)

    assert (len(failed), ci.reruns) == (2, 1)


@pytest.mark.parametrize(
    ("workflow", "cause"), [({"test": BILLING}, "billing"), ({"test": PASS, "needs_approval": True}, "approval")]
)
async def test_what_no_code_can_fix_is_unfinished_at_once(ci, open_pull, settle, story, workflow, cause):
    ci.workflow(**workflow)
    verdict = await settle(open_pull())
    assert (verdict.status, verdict.cause, story.elapsed) == ("unfinished", cause, 0)


@pytest.mark.parametrize("required", [[], ["test"]])
@pytest.mark.parametrize(("result", "status"), [(PASS, "green"), ("FAILED", "red")])
async def test_jobs_skipped_for_the_draft_are_awaited_once_it_has_left(ci, open_pull, settle, required, result, status):
    ci.workflow(after=6, lint=PASS, test=Job(result, takes=4, only_outside_draft=True))
    ci.required += required
    pull = open_pull(draft=True)
    in_draft = await settle(pull)
    pull.set_draft(False)
    outside = await settle(pull, left_draft=True)

    assert (in_draft.status, in_draft.more_outside_draft) == ("green", True)
    assert (outside.status, outside.more_outside_draft) == (status, False)


async def test_a_required_check_that_starts_only_outside_draft_is_no_deadlock(ci, open_pull, settle, story):
    ci.workflow("Lint", lint=PASS)
    ci.workflow("Tests", types=("ready_for_review",), after=6, test="FAILED")
    ci.required += ["test"]
    pull = open_pull(draft=True)
    in_draft = await settle(pull)
    assert (in_draft.passes, in_draft.more_outside_draft, story.elapsed) == (True, True, 2)

    pull.set_draft(False)
    assert (await settle(pull, left_draft=True)).status == "red"


async def test_tests_that_leaving_draft_fails_to_start_are_no_pass(ci, open_pull, settle):
    workflow = ci.workflow(lint=PASS, test=Job(PASS, only_outside_draft=True))
    pull = open_pull(draft=True)
    await settle(pull)
    workflow.is_silent = True
    pull.set_draft(False)
    verdict = await settle(pull, left_draft=True)
    assert (verdict.status, verdict.cause) == ("unfinished", "missing")


@pytest.mark.parametrize(("on", "status"), [(("pull_request",), "unfinished"), (("pull_request", "push"), "green")])
async def test_tests_that_skip_drafts_and_never_start_again_are_no_pass(ci, open_pull, settle, on, status):
    ci.workflow(on=on, types=("opened", "synchronize"), lint=PASS, test=Job(PASS, only_outside_draft=True))
    verdict = await settle(open_pull(draft=True))
    assert (verdict.status, "add ready_for_review" in verdict.reason) == (status, status == "unfinished")


async def test_a_head_without_ci_after_one_that_had_it_is_unfinished(open_pull, settle):
    verdict = await settle(open_pull(), earlier_head_had_ci=True)
    assert (verdict.status, verdict.cause) == ("unfinished", "missing")
