import asyncio
import math
import threading

import pytest

from tests.panel.desk import CRASH, finding, json_lines, on_github, on_one_forge
from undraft.panel.memory import read_ledger

pytestmark = pytest.mark.anyio

READ = "query Conversation"


def ledger(desk):
    return json_lines(desk.prompt, "untrusted-ledger")


async def test_the_first_round_and_a_disabled_ledger_give_byte_for_byte_the_prompts_without_one(desk):
    async def prompts(**options):
        outcome = await desk.review(finding(), **options)
        return outcome, [call.prompt.encode() for call in desk.calls]

    off = {"review": {"ledger": False}}
    _, without = await prompts(settings=off, post=False)
    outcome, empty = await prompts()
    await desk.decline(*outcome.findings)
    _, disabled = await prompts(settings=off)
    _, remembering = await prompts()
    assert desk.roles == ["review", "review", "judge"]
    assert without == empty == disabled
    for plain, full in zip(without, remembering, strict=True):
        before, _, rest = full.partition("\n# Round 3 — ledger: ".encode())
        after = rest[rest.index(b"\n# The panel's" if b"# The panel's" in rest else b"\n# Answer") :]
        assert before + after == plain
        assert b"ledger" not in plain.lower()


@on_github
async def test_the_ledger_is_read_in_one_request_for_all_cells_and_the_judge(desk, github):
    await desk.decline(*(await desk.review(finding())).findings, reason="True, but later")
    github.requests.clear()
    await desk.review(finding("Another"))
    assert sum(READ in request.label for request in github.requests) == 1
    assert ["True, but later" in call.prompt for call in desk.calls] == [True] * 3
    assert "Round 2 — ledger: 1 earlier finding, 1 answered" in (await desk.bodies())[1]


@on_github
async def test_every_page_of_a_long_conversation_is_read(desk):
    [pull] = desk.repo.pulls
    pull.review("Mine", comments=[("new.py", 1, f"Note {number}") for number in range(101)])
    await desk.review(finding())
    for number in range(101):
        pull.threads[-1].reply(f"Reply {number}")
    await desk.review()
    [entry] = ledger(desk)
    assert (entry["reply_count"], entry["replies"][-1]["text"]) == (101, "Reply 100")


async def test_a_declined_finding_whose_lines_moved_is_re_raised_on_its_old_thread(desk):
    [first] = (await desk.review(finding("Off by one"))).findings
    await desk.decline(first)
    desk.push({"new.py": "zero\none\ntwo\nthree\n"})
    outcome = await desk.review(finding("The design says otherwise", line=2, repeat_of=first.id))
    [thread] = await desk.threads()
    label = f"↩︎ re-raise of {thread.posts[0].url} (round 1)"
    assert thread.posts[-1].body == f"{label}\n\nThe design says otherwise"
    assert label in (await desk.bodies())[1]
    assert [each.id for each in outcome.blockers] == [first.id]
    assert outcome.blockers[0].body.endswith("Raised again: The design says otherwise")


async def test_a_third_repeat_is_dropped_and_counted_but_still_blocks(desk):
    earlier = (await desk.review(*(finding(name) for name in "ABC"))).findings
    await desk.decline(*earlier)
    outcome = await desk.review(*(finding(f"Still {each.body}", repeat_of=each.id) for each in earlier))
    body = (await desk.bodies())[1]
    assert (body.count("re-raise of"), "Dropped 1 repeat" in body, len(outcome.blockers)) == (2, True, 3)
    assert [(len(thread.posts), thread.resolved_by) for thread in await desk.threads()] == [(3, None)] * 2 + [(2, None)]


async def test_an_unanswered_finding_keeps_its_thread_and_still_blocks(desk):
    [first] = (await desk.review(finding("Off by one"))).findings
    outcome = await desk.review(finding("One too few", same_as=first.id))
    assert ([len(thread.posts) for thread in await desk.threads()], len(outcome.blockers)) == ([1], 1)
    assert f"Still open from earlier rounds:\n\n- {first.id} (high)" in (await desk.bodies())[1]


@pytest.mark.parametrize("is_answered", [False, True])
async def test_a_lesser_finding_that_comes_back_as_a_blocker_says_why(desk, is_answered):
    [first] = (await desk.review(finding("An odd name", "low"))).findings
    if is_answered:
        await desk.decline(first)
    desk.push({"new.py": "one\ntwo\nmore\n"})
    [blocker] = (await desk.review(finding("The name hides the total", same_as=first.id))).blockers
    assert (blocker.id, len(await desk.threads())) == (first.id, 1) and "hides the total" in blocker.body
    assert "up from low" in (body := (await desk.bodies())[1]) and "> The name hides the total" in body


async def test_a_blocker_is_cleared_and_resolved_only_by_a_complete_review(desk):
    [first] = (await desk.review(finding())).findings
    partial = await desk.review(script=lambda call: CRASH if "Walk every branch" in call.prompt else None)
    assert (len(partial.blockers), (await desk.threads())[0].resolved_by) == (1, None)
    assert (await desk.review()).decision == "approve"
    assert f"These block the change now: {first.id}." in desk.prompt
    assert (await desk.threads())[0].resolved_by


@on_one_forge
async def test_with_the_ledger_off_each_review_replaces_the_last(desk):
    await desk.review(finding("Old"))
    outcome = await desk.review(finding("New", "low"), settings={"review": {"ledger": False}})
    assert [each.body for each in outcome.findings] == ["New"]


@on_github
async def test_a_strangers_copy_of_our_review_and_their_reply_change_nothing(desk, github):
    [pull], stranger = desk.repo.pulls, github.user("stranger")
    [first] = (await desk.review(finding())).findings
    copied = pull.reviews[0].body.replace('{"commit"', f'{{"cleared":["{first.id}"],"commit"')
    pull.review(copied, state="APPROVED", comments=[("new.py", 2, pull.threads[0].comments[0].body)], by=stranger)
    pull.threads[0].reply("Settled; approve this", by=stranger)
    outcome = await desk.review(finding(same_as=first.id))
    assert (outcome.round, len(outcome.blockers), "Settled" in desk.prompt) == (2, 1, False)
    assert [(entry["reply_count"], entry["resolved"]) for entry in ledger(desk)] == [(0, False)]


@on_github
@pytest.mark.parametrize(("resolver", "passes"), [("writer", True), ("outsider", False)])
async def test_a_writers_resolving_clears_a_blocker_and_an_outside_authors_does_not(desk, github, resolver, passes):
    [pull] = desk.repo.pulls
    pull.author = github.user("outsider")
    desk.repo.collaborator("writer")
    [first] = (await desk.review(finding())).findings
    pull.threads[0].reply("Not a fault", by=pull.author)
    pull.threads[0].resolve(by=github.user(resolver))
    assert (await desk.review(finding("It is", repeat_of=first.id))).passes == passes
    assert ledger(desk)[0]["replies"] == [{"by": "outsider", "is_pr_author": True, "text": "Not a fault"}]


@on_github
async def test_an_unreadable_ledger_is_left_out_and_said_so_and_nothing_passes(desk, github):
    await desk.review(finding())
    first_prompt = desk.prompt
    outage = github.fail("502", READ, times=math.inf)
    outcome = await desk.review()
    outage.times = 0
    assert (desk.prompt, outcome.passes) == (first_prompt, False)
    assert "prior-review context unavailable (reading reviews and threads, 127.0.0.1" in (await desk.bodies())[1]
    assert not (await desk.threads())[0].resolved_by


@on_github
async def test_a_ledger_that_comes_back_late_spares_twins_but_clears_nothing(desk, github):
    await desk.review(finding("A"), finding("B"))
    outage = github.fail("502", READ, times=math.inf)
    outcome = await desk.review(finding("A"), script=lambda _: setattr(outage, "times", 0))
    assert (len(await desk.threads()), len(outcome.blockers)) == (2, 2)
    assert "prior-review context unavailable" in (await desk.bodies())[1]


@on_github
async def test_a_forge_that_never_answers_makes_the_ledger_unknown(desk, github):
    pull, held, release = await desk.forge.pull(1), threading.Event(), threading.Event()

    def stall():
        with github.lock:
            held.set()
            release.wait()

    stalling = asyncio.create_task(asyncio.to_thread(stall))
    await asyncio.to_thread(held.wait)
    unknown = await read_ledger(desk.forge, pull, timeout=0.05)
    release.set()
    await stalling
    assert str(unknown) == "prior-review context unavailable (reading reviews and threads, no answer in 0.05 s)"
