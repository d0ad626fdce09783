"""A Markdown parser reads the shipped prompts, and must find everyone else's text inside a fence."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.rules.review.history import History
from undraft.panel.memory import Memory
from undraft.prompts import render
from undraft.rules.review.briefing import brief

BREAKOUTS = ["`", "```", "````", "~~~", "\n", "\r", "\u2028", "\x0c", " ", "\t", '"', "\\", "}", "{{ lens }}", "-->"]
TEXT = st.lists(st.sampled_from([*BREAKOUTS, "\n```\n", "# Answer", "untrusted-ledger"]) | st.text(max_size=3)).map(
    "".join
)


def parsed(template, body, path, reply, other):
    history = History()
    history.round()
    history.reply(history.finding(body=body, path=path), reply)
    briefing = brief(history.ledger())
    memory = Memory(briefing.summary, briefing.text, briefing.shown, briefing.open_blockers, "New:", f"+{other}")
    fenced = dict.fromkeys(("ticket", "criteria", "files", "flags", "diff", "findings"), f"{other}.")
    ours = {"lens": "Look.", "house_rules": "", "is_story": False, "diff_note": "", "max_new": 10}
    return MarkdownIt("commonmark").parse(render(template, memory=memory, **fenced, **ours))


def outline(tokens):
    return [(token.type, token.info if token.type == "fence" else token.content) for token in tokens]


@pytest.mark.parametrize("template", ["review", "judge"])
@settings(derandomize=True, max_examples=100, deadline=None)
@given(body=TEXT, path=TEXT, reply=TEXT, other=TEXT)
def test_no_text_escapes_its_fence_or_passes_for_another_entry(template, body, path, reply, other):
    tokens = parsed(template, body, path, reply, other)
    assert outline(tokens) == outline(parsed(template, "plain", "plain", "plain", "plain"))
    [entry] = [json.loads(token.content) for token in tokens if token.info == "untrusted-ledger"]
    assert (entry["path"], entry["replies"][0]["text"]) == (path, reply)
