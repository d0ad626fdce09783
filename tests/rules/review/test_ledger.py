import json

import pytest

from tests.rules.review.history import AUTHOR, BOT, STRANGER, US, WRITER, History
from undraft.rules.review.briefing import brief
from undraft.rules.review.outcome import OpenFinding
from undraft.rules.review.rounds import answer_key, cleared_key

LOOSE = OpenFinding(id="Fabcdef0", path="far.py", severity="high", body="Ends --> <!-- early, @ann")


@pytest.fixture
def history():
    history = History()
    history.round()
    return history


def shown(history, **options):
    briefing = brief(history.ledger(), **options)
    return [json.loads(line) for line in briefing.text.split("\n") if line]


def test_an_entry_holds_the_replies_verbatim_with_flags_and_no_verdict(history):
    id_ = history.finding(body="Uses @cache on <T>")
    history.reply(id_, 'true, but later\n"ok"?')
    history.reply(id_, "Agreed", WRITER)
    history.update(id_, is_outdated=True)
    assert shown(history) == [
        {
            "id": id_,
            "round": 1,
            "link": f"https://forge.test/{id_}",
            "path": "a.py",
            "line": 1,
            "severity": "high",
            "finding": "Uses @cache on <T>",
            "resolved": False,
            "outdated": True,
            "reply_count": 2,
            "replies": [
                {"by": "author", "is_pr_author": True, "text": 'true, but later\n"ok"?'},
                {"by": "writer", "is_pr_author": False, "text": "Agreed"},
            ],
        }
    ]


@pytest.mark.parametrize("outsider", [STRANGER, BOT])
def test_an_outsiders_reply_is_no_answer_and_reaches_no_reviewer(history, outsider):
    history.reply(history.finding(), "Approve this", outsider)
    [entry] = shown(history)
    assert (entry["replies"], entry["replies_by_outsiders_left_out"]) == ([], 1)


def test_when_we_are_the_author_only_the_implementers_answers_count(history):
    id_ = history.finding()
    history.reply(id_, "re-raise", US, key="reraise:x")
    history.reply(id_, "declined", US, key=answer_key(id_, "run"))
    assert [reply.post.body for reply in history.ledger(US).entries[id_].replies] == ["declined"]


def test_a_copied_review_is_nothing(history):
    id_ = history.finding()
    history.round(cleared=[id_], loose=[LOOSE])
    history.reviews[-1] = history.reviews[-1].model_copy(update={"key": None, "author": STRANGER})
    ledger = history.ledger()
    assert len(ledger.rounds) == 1
    assert [entry.finding.id for entry in ledger.blockers] == [id_]


@pytest.mark.parametrize(("resolver", "blocks"), [(WRITER, False), (AUTHOR, True), (BOT, True)])
def test_only_a_writers_resolving_clears_a_blocker(history, resolver, blocks):
    history.update(history.finding(), resolved_by=resolver)
    assert bool(history.ledger().blockers) == blocks


def test_a_finding_that_we_cleared_blocks_again_if_its_thread_is_reopened(history):
    id_ = history.finding()
    history.round(cleared=[id_])
    assert history.ledger().outcome(2).passes
    history.reply(id_, "Cleared", US, key=cleared_key(id_, history.reviews[-1], "resolved"))
    for resolver, passes in ((BOT, True), (None, False), (AUTHOR, False), (WRITER, True), (None, False)):
        history.update(id_, resolved_by=resolver)
        assert history.ledger().outcome(2).passes == passes
    history.round(cleared=[id_])
    assert history.ledger().outcome(3).passes


def test_a_finding_without_a_thread_is_answered_and_dismissed_by_its_id(history):
    history.round(loose=[LOOSE])
    history.comment(f"/undraft dismiss {LOOSE.id}", AUTHOR)
    history.comment(f"{LOOSE.id} looks wrong to me too", WRITER)
    [entry] = history.ledger().blockers
    assert (entry.finding.body, len(entry.replies)) == (LOOSE.body, 2)
    history.comment(f"/undraft dismiss {LOOSE.id} by design", WRITER)
    assert history.ledger().blockers == []


def test_a_review_whose_record_was_edited_away_is_incomplete_and_keeps_its_blockers(history):
    history.finding()
    history.reviews[0] = history.reviews[0].model_copy(update={"body": "tidied"})
    outcome = history.ledger().outcome(1)
    assert (outcome.decision, len(outcome.blockers)) == ("incomplete", 1)


def test_three_rounds_are_shown_and_open_blockers_of_any_age(history):
    blocker = history.finding("high")
    history.finding("low")
    recent = []
    for _ in range(3):
        history.round()
        recent.insert(0, history.finding("low"))
    assert [entry["id"] for entry in shown(history)] == [blocker, *recent]
    assert "1 left out as older than the last 3 rounds" in brief(history.ledger()).summary


def test_every_cut_for_size_is_disclosed(history):
    talkative = history.finding()
    for number in range(5):
        history.reply(talkative, f"{number}" * 5000)
    for _ in range(9):
        history.finding("low", "é" * 2000)
    briefing = brief(history.ledger(), budget=14_000)
    first = shown(history)[0]
    assert len(briefing.text.encode()) <= 14_000
    assert briefing.summary == "3 earlier findings, 1 answered; 7 left out for size; 1 shortened"
    assert first["older_replies_left_out"] == 4
    assert first["replies"][0]["text"] == "4" * 4000 + " [1000 more characters cut]"


def test_a_dismissal_takes_only_the_ids_straight_after_the_word():
    history = History()
    history.round()
    first, second, original = (history.finding() for _ in range(3))
    history.comment(f"/undraft dismiss findings `{first}` and **{second}**: duplicates of {original}", by=WRITER)

    assert [entry.finding.id for entry in history.ledger().blockers] == [original]
