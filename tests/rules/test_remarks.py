import pytest

from undraft.rules.pulls import Conversation, Person, Post, Review, Thread
from undraft.rules.remarks import already_settled, before_the_run, remarks_in

WRITER = Person(login="writer", can_write=True)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("/undraft approve", [("approve", None)]),
        ("  /Undraft Approve.\r\n", [("approve", None)]),
        ("/undraft approve `ABC1234`", [("approve", "abc1234")]),
        ("/undraft approve abc1234 thanks!", [("comment", None), ("approve", "abc1234")]),
        ("LGTM\n\n/undraft approve", [("comment", None), ("approve", None)]),
        ("Type `/undraft approve` to go on", [("comment", None)]),
        ("> /undraft approve\n\nNot yet", [("comment", None)]),
        ("Like this:\n```\n/undraft approve\n```", [("comment", None)]),
        ("<!--\n/undraft approve\n-->", []),
        ("/undraft aprove", [("unknown", None)]),
        ("/undraft stop, do not merge", [("comment", None), ("unknown", None)]),
        ("/undraft review", []),
        ("/undraft dismiss F1234567, it is by design", []),
        ("Do not merge this yet.\n\n/undraft review", [("comment", None)]),
        ("/undraft review\n/undraft cancel", [("cancel", None)]),
    ],
)
def test_a_command_is_read_only_where_it_is_given(body, expected):
    remarks = remarks_in(Conversation(comments=(Post(id="1", author=WRITER, body=body),)), 1)

    assert [(remark.kind, remark.commit) for remark in remarks] == expected


def test_a_reply_keeps_all_its_lines():
    [remark] = remarks_in(Conversation(comments=(Post(id="1", author=WRITER, body="/undraft reply\nA\n\nB"),)), 1)

    assert (remark.kind, remark.text) == ("reply", "A\n\nB")


def test_an_approval_beside_a_line_is_for_the_commit_that_was_reviewed():
    review = Review(id="r", author=WRITER, body="", commit="a" * 40)
    thread = Thread(id="t", review_id="r", path="a.py", posts=(Post(id="1", author=WRITER, body="/undraft approve"),))

    assert [remark.commit for remark in remarks_in(Conversation(reviews=(review,), threads=(thread,)), 1)] == ["a" * 40]


@pytest.mark.parametrize(("approved_at", "settled"), [(1, ["approve"]), (3, ["hold", "approve"])])
def test_requested_changes_stand_for_a_new_run_until_a_later_approval(approved_at, settled):
    objection = Review(id="r", author=WRITER, body="", state="changes_requested", at=2)
    answer = Post(id="a", author=WRITER, body="Nothing is merged.", key="answer-r")
    approval = Post(id="1", author=WRITER, body="/undraft approve", at=approved_at)

    found = already_settled(Conversation(reviews=(objection,), comments=(answer, approval)), 1)

    assert [remark.kind for remark in found] == settled


def test_an_objection_that_nobody_answered_is_left_for_a_new_run_to_hear():
    posts = tuple(Post(id=word, author=WRITER, body=f"/undraft {word}", at=1) for word in ("stop", "cancel"))

    for settled in (already_settled(Conversation(comments=posts), 1), before_the_run(posts, 1)):
        assert [remark.kind for remark in settled] == ["cancel"]
