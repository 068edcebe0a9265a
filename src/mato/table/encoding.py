"""Which encoding a file has. charset-normalizer lists the readings that the bytes allow.

A table has too little prose for any detector to rank those reliably, so mato accepts only a
reading that it can confirm: Unicode, one that holds the user's column names, Japanese, or Western
European text. Any other file is refused, with the library's suggestions.
"""

import codecs
import re
from collections.abc import Sequence

from charset_normalizer import from_bytes

from mato.core.errors import MatoError
from mato.core.messages import Message, message
from mato.core.notices import Notice
from mato.table.scripts import is_western, japanese_share
from mato.table.source import BLOCK, Content
from mato.table.spelling import quote

_WIDE = ("utf_16", "utf_32", "utf_16_le", "utf_16_be")
_JAPANESE = ("euc_jp", "euc_jis_2004", "cp932")  # the strictest first
_OTHERS = ("cp1250", "cp1251", "cp1253", "cp1254", "cp1257", "cp874", "gb18030", "big5", "cp949")
_CANDIDATES = (*_WIDE, "iso2022_jp_ext", "utf_8", *_JAPANESE, "cp1252", *_OTHERS)
SHIFT = re.compile(rb"\x1b(\$|\(I)")  # begins Japanese in ISO-2022-JP, whose bytes are all ASCII
_SAMPLE_BYTES = 2**16
# The library's usual limit is meant for prose, and takes a column of ◎ or ①髙㈱ for noise.
_MOST_CHAOS = 100.0


def find_encoding(
    content: Content, name: str, expect: Sequence[str] = ()
) -> tuple[str | None, list[Notice]]:
    """The encoding, and a notice if it is a guess. None for ASCII, which suits them all."""
    sample = _sample(content)
    if not sample:
        return None, []
    matches = from_bytes(
        sample, cp_isolation=list(_CANDIDATES), threshold=_MOST_CHAOS, preemptive_behaviour=False
    )
    possible = [each for match in matches for each in match.could_be_from_charset]
    readings = {each: sample.decode(each, "replace") for each in possible}
    found = _confirmed(sample, readings, expect)
    if found is None:
        raise _refusal(content, name, readings)
    encoding = codecs.lookup(found).name
    if encoding.startswith("utf"):
        return encoding, []
    shown = _example(readings[found])
    notice = Notice(
        en=f"{name}: read as {encoding} text ({shown}). If that is garbled, give --encoding.",
        ja=f"{name}: 文字コードを {encoding} として読みました（{shown}）。"
        "文字化けしていれば --encoding を指定してください。",
        code="encoding",
        quoted=shown,
    )
    return encoding, [notice]


def _sample(content: Content) -> bytes:
    """The first lines that are not ASCII, however far into the file they are."""
    start = content[:_SAMPLE_BYTES]
    is_cut = len(start) < len(content)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or _is_wide(start):
        return start[: (start.rfind(0) // 4 * 4) or None] if is_cut else start
    if SHIFT.search(start):
        return start.rpartition(b"\n")[0] or start
    for at in range(0, len(content), BLOCK):
        if not content[at : at + BLOCK].isascii():
            first = max(content.rfind(end, max(0, at - BLOCK), at) for end in (b"\n", b"\r")) + 1
            lines = content[first : at + 4 * BLOCK].splitlines()
            if at + 4 * BLOCK < len(content):
                lines.pop()  # it may end within a character
            sample = b"\n".join(line for line in lines if not line.isascii()) or content[first:]
            return sample[: sample.find(b"\n", _SAMPLE_BYTES) + 1 or None]
    return b""


def _is_wide(start: bytes) -> bool:
    """In UTF-16, every separator and line end comes with a zero byte."""
    return 0 < start.count(b"\n") <= 2 * start.count(0) and b"\0\0\0" not in start


def _confirmed(sample: bytes, readings: dict[str, str], expect: Sequence[str]) -> str | None:
    possible = [each for each in _CANDIDATES if each in readings]
    for each in possible:
        if each in ("utf_16", "utf_32", "utf_8"):  # by a byte order mark, or by strict rules
            return each
        if each in _WIDE and _is_wide(sample) and "\n" in readings[each]:
            return each
        if each == "iso2022_jp_ext" and SHIFT.search(sample):
            return each
    names = [name for name in expect if not name.isascii()]
    named = [each for each in possible if any(name in readings[each] for name in names)]
    if named and (named[0] in _JAPANESE or len({readings[each] for each in named}) == 1):
        return named[0]
    shares = {each: japanese_share(readings.get(each, ""), each != "cp932") for each in _JAPANESE}
    if any(shares.values()):
        return max(shares, key=shares.__getitem__)
    return "cp1252" if is_western(readings.get("cp1252", "")) else None


def _example(text: str) -> str:
    cells = re.split('[,;|\t\r\n"]', text[:_SAMPLE_BYTES])
    return quote([cell for cell in dict.fromkeys(cells) if not cell.isascii()][:2])


def _refusal(content: Content, name: str, readings: dict[str, str]) -> MatoError:
    text = content[: 4 * BLOCK].decode("utf-8", "replace")
    if 2 * text.count("\ufffd") < len(re.findall(r"[^\0-\x7f]", text)) and "\0" not in text:
        decode(content, "utf-8", name)  # it is damaged UTF-8, and this names the line
    # Of the encodings that read alike, name the most widely used.
    usual = {readings[each]: each for each in reversed(_CANDIDATES) if each in readings}
    ranked = dict.fromkeys(text for each, text in readings.items() if each not in _WIDE)
    choices = [
        message(t"--encoding {usual[text]} reads {_example(text)}") for text in list(ranked)[:4]
    ]
    return MatoError(
        message(
            t"Cannot tell the encoding of {name}. Name it with --encoding, or save the file "
            t"again as UTF-8."
        )
        + message(t" For example, {Message('; ', '、').join(choices)}.") * bool(choices)
    )


def decode(content: Content, encoding: str, name: str) -> str:
    try:
        return str(content, encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = content[: getattr(error, "start", 0)].count(b"\n") + 1
        raise MatoError(
            t"{name}, line {line} is not valid {encoding}. Give the file's encoding with "
            t"--encoding, or save it again as UTF-8."
        ) from None
