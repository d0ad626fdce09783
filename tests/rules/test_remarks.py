import pytest

from undraft.rules.pulls import Conversation, Person, Post
from undraft.rules.remarks import remarks_in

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
        ("/undraft review", []),
    ],
)
def test_a_command_is_read_only_where_it_is_given(body, expected):
    remarks = remarks_in(Conversation(comments=(Post(id="1", author=WRITER, body=body),)), 1)

    assert [(remark.kind, remark.commit) for remark in remarks] == expected


def test_a_reply_keeps_all_its_lines():
    [remark] = remarks_in(Conversation(comments=(Post(id="1", author=WRITER, body="/undraft reply\nA\n\nB"),)), 1)

    assert (remark.kind, remark.text) == ("reply", "A\n\nB")
