"""Things that the user should be told, in English and in Japanese."""

from typing import Literal, TypeAlias

from mato.core.frozen import Frozen

Language: TypeAlias = Literal["en", "ja"]


class Phrase(Frozen, frozen=True):
    """The same words in both languages."""

    en: str
    ja: str

    def say(self, lang: Language) -> str:
        return self.ja if lang == "ja" else self.en


class Notice(Phrase, frozen=True):
    """A finding that does not stop the work. `code` is stable, for programs to match on."""

    code: str
    column: str | None = None

    def as_dict(self, lang: Language) -> dict[str, str | None]:
        return {"code": self.code, "column": self.column, "message": self.say(lang)}
