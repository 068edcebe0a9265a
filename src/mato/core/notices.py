"""Things that the user should be told, in English and in Japanese."""

import logging
import re
from collections.abc import Iterable

from mato.core.errors import MatoError
from mato.core.frozen import Frozen
from mato.core.messages import Language as Language
from mato.core.messages import Message


class Phrase(Frozen, frozen=True, tag="Phrase"):
    """The same words in both languages."""

    en: str
    ja: str

    def say(self, lang: Language) -> str:
        return self.ja if lang == "ja" else self.en

    @property
    def message(self) -> Message:
        """For use within an error."""
        return Message(self.en, self.ja)


class Notice(Phrase, frozen=True, tag="Notice"):
    """A finding that does not stop the work. `code` is stable, for programs to match on."""

    code: str
    column: str | None = None
    quoted: str = ""  # the cells that its words quote

    def without_cells(self) -> Notice:
        """As a model file keeps it, since an odd cell may be a note about one person."""
        if not self.quoted:
            return self
        en, ja = (words.replace(self.quoted, "…") for words in (self.en, self.ja))
        return Notice(en, ja, self.code, self.column)

    def as_dict(self, lang: Language) -> dict[str, str | None]:
        return {"code": self.code, "column": self.column, "message": self.say(lang)}


class Noticeboard:
    """The notices of a table that is read in parts: the first of each kind, and how many more."""

    def __init__(self, notices: Iterable[Notice] = ()) -> None:
        self.kinds: dict[tuple[str, str | None], dict[str, Notice]] = {}
        self.add(notices)

    def add(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            self.kinds.setdefault((notice.code, notice.column), {})[notice.en] = notice

    def told(self) -> list[Notice]:
        return [likewise(next(iter(each.values())), len(each) - 1) for each in self.kinds.values()]


def likewise(first: Notice, others: int) -> Notice:
    if not others:
        return first
    en = f" That is in one part of the data; {others:,} more had the like."
    ja = f"（データの一部についてです。ほかに {others:,} か所で同様でした。）"
    return Notice(first.en + en, first.ja + ja, first.code, first.column, first.quoted)


_log = logging.getLogger("mato")


def tell(notices: Iterable[Notice], lang: Language) -> None:
    """Log each as a warning, which Python shows on stderr unless the program says otherwise."""
    for notice in notices:
        _log.warning("%s", notice.say(lang), extra={"notice": notice})


def language_of(names: Iterable[str], chosen: str | None = None) -> Language:
    """The chosen language, or else Japanese if many of the column names are."""
    if chosen not in (None, "en", "ja"):
        raise MatoError(t"--lang takes en or ja, not {chosen!r}.")
    japanese = [bool(re.search("[ぁ-ヿ一-鿿ｦ-ﾟ]", name)) for name in names]
    return "ja" if chosen == "ja" or (not chosen and 3 * sum(japanese) > len(japanese)) else "en"
