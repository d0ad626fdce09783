from hypothesis import example, given, settings
from hypothesis import strategies as st

from undraft.forges.github.bodies import BODY_LIMIT, fit_body, fit_title, mark, unmark


@settings(derandomize=True)
@given(key=st.text())
@example(key="a --> b\n%41")
def test_any_key_comes_back_and_stays_inside_its_comment(key: str):
    text = mark(key, "Body")
    assert unmark(text) == (key, "Body")
    assert text.partition("-->")[2] == "\nBody"


def test_a_body_at_the_limit_is_whole_and_a_longer_one_says_that_it_was_cut():
    assert fit_body("😀" * BODY_LIMIT) == "😀" * BODY_LIMIT
    cut = fit_body("😀" * (BODY_LIMIT + 1))
    assert (len(cut), "cut here" in cut) == (BODY_LIMIT, True)


def test_a_cut_inside_an_html_comment_does_not_hide_the_notice():
    assert "<!--" not in fit_body(f"Seen <!-- {'x' * BODY_LIMIT} -->")


def test_a_title_is_one_line_that_can_be_sent():
    assert fit_title(" Two\nlines\0 \udcff") == "Two lines ?"
    assert fit_title("x" * 300) == "x" * 255 + "…"
