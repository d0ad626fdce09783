"""Text files as people save them: UTF-8, with or without a mark, or the UTF-16 that Windows tools write."""

import codecs

from undraft.rules.errors import InputError

_CODECS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def codec_of(content: bytes) -> str:
    return next((codec for mark, codec in _CODECS.items() if content.startswith(mark)), "utf-8")


def decode(path: str, content: bytes) -> str:
    try:
        text = content.decode(codec_of(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text: it holds a zero byte. Save the file as UTF-8.")
    return text


def decode_leniently(content: bytes) -> str:
    """For a file that must not stop anything. What cannot be read becomes U+FFFD."""
    return content.decode(codec_of(content), errors="replace")
