import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from undraft.rules.text import clip, defuse, one_line, restore

CLOSES = re.compile(r"\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+(\S*#\d|\S+/issues/\d|gh-\d)", re.IGNORECASE)
PIECES = ["@", "ann", "<", "!--", "img src=x>", "!", "[a](http://x)", "&", "#64;", "commat;", "`", "\\", "\n", " "]


@pytest.mark.parametrize(
    "text",
    ["Fixes #12", "closes: o/r#12", "RESOLVED https://github.com/o/r/issues/12", "fix GH-12", "This\nclosed\n#12"],
)
def test_a_closing_keyword_closes_nothing(text):
    assert CLOSES.search(text)
    assert not CLOSES.search(defuse(text))


def test_a_command_to_undraft_is_broken():
    assert "/undraft" not in defuse("/undraft approve")


def test_ordinary_prose_and_code_are_untouched():
    text = "Fix the loop in src/undraft/a.py: `a < b && !done` resolves late, see issue 12."
    assert defuse(text) == text


@settings(derandomize=True, max_examples=500)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_text_renders_as_a_mention_html_or_an_image(text):
    html = MarkdownIt("commonmark").render(defuse(text))
    assert not re.search(r"@\w|<img|<!--", html)
    assert restore(defuse(text)) == text
    assert defuse(defuse(text)) == defuse(text)


def test_a_cut_is_always_visible():
    assert clip("abcdef", 4) == "abcd [2 more characters cut]"
    assert one_line("a\n b  c", 4) == "a b…"
