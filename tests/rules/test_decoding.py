import pytest

from undraft.rules.decoding import decode, decode_leniently
from undraft.rules.errors import InputError


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_marked_file_reads_like_a_clean_one(codec):
    content = "\ufeffNo café.\n".encode(codec)
    assert decode("rules.md", content) == decode_leniently(content) == "No café.\n"


@pytest.mark.parametrize("content", [b"one\ncaf\xe9", b"\xef\xbb\xbfone\n\xe9", b"one\nt\0w\0o\0"])
def test_what_is_no_text_is_refused_with_its_line(content):
    with pytest.raises(InputError, match=r"rules\.md, line 2: this is not UTF-8 text"):
        decode("rules.md", content)
