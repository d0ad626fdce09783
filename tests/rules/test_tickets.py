import subprocess

import pytest

from undraft.operations.tickets import read_file_ticket
from undraft.rules.errors import InputError
from undraft.rules.tickets import MAX_TICKET_CHARACTERS, slugify, visible


@pytest.mark.parametrize(
    "text",
    [
        "The parser chokes on <!-- in templates.\n\nAlso do B.",
        "Strip `<!-- a -->` and ``<!-- b -->``.",
        "For example:\n\n    <!-- indented -->\n\n```html\n<!-- fenced -->\n```",
    ],
)
def test_what_a_reader_sees_is_kept(text):
    assert visible(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "Shown <!-- hidden -->",
        "Shown\n\n<!--\nhidden\n\n```\nhidden\n```\n-->",
        "Shown\n\n<!-- hidden\n\nhidden",
        "Shown\n\n<div><!-- hidden\n\nhidden",
        "- Shown <!-- hidden\n  hidden -->",
    ],
)
def test_what_a_reader_cannot_see_is_removed(text):
    assert "Shown" in visible(text) and "hidden" not in visible(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (file := tmp_path / "合計.md").write_text("\n# 合計が違う\n\nFix it.\n", encoding, newline=newline)

    ticket = read_file_ticket(file, tmp_path)

    assert (ticket.slug, ticket.title, ticket.text) == ("合計", "合計が違う", "# 合計が違う\n\nFix it.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b" \n", "empty"), (b"caf\xe9", "not UTF-8"), (b"x" * (MAX_TICKET_CHARACTERS + 1), "longer than")],
    ids=["empty", "latin-1", "long"],
)
def test_a_file_that_is_no_ticket_is_refused_with_the_cause(tmp_path, content, cause):
    (file := tmp_path / "ticket.md").write_bytes(content)

    with pytest.raises(InputError, match=cause):
        read_file_ticket(file, tmp_path)


@pytest.mark.parametrize(
    "stem", ["fix: a/b?", "..", ".hidden", "a.lock", "a.lock.lock", "a..lock", "@{x}", "-", "x" * 59 + ".y"]
)
def test_any_file_name_makes_a_branch_that_git_accepts(stem):
    subprocess.run(["git", "check-ref-format", f"refs/heads/undraft/{slugify(stem)}"], check=True)
