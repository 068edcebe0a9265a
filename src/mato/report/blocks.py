"""The parts that a page is made of. Each has a macro of its name in templates/blocks.html."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mato.core.notices import Language, Phrase

type Words = Phrase | str
type Figure = dict[str, Any]  # Plotly's `data` and `layout`; may hold arrays and phrases


def say(words: Words, lang: Language) -> str:
    return words.say(lang) if isinstance(words, Phrase) else words


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    words: Words
    quiet: bool = False


@dataclass(frozen=True)
class Notes:
    """A list of remarks, such as notices. A long one is folded."""

    lines: Sequence[Words]


@dataclass(frozen=True)
class Tile:
    label: Words
    value: Words
    note: Words = ""


@dataclass(frozen=True)
class Tiles:
    """A row of headline figures."""

    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Bar:
    """A table cell with a bar behind its text."""

    text: Words
    share: float  # of the cell's width


@dataclass(frozen=True)
class Chips:
    """A table cell of separate short texts."""

    texts: Sequence[Words]


@dataclass(frozen=True)
class Noted:
    """A table cell with a second line in small print."""

    text: Words
    note: Words


type Cell = Words | Bar | Chips | Noted


@dataclass(frozen=True)
class HtmlTable:
    head: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    align: str = ""  # "l" or "r" for each column; by default the first is left, the rest right
    shown: int = 12  # rows beyond these wait behind a "show all"
    strong: Sequence[int] = ()  # the rows to stress
    title: Words = ""
    half: bool = False  # narrow enough to stand beside a chart


@dataclass(frozen=True)
class Chart:
    name: str  # its key in `Page.charts`
    title: Words
    figure: Figure
    caption: Words = ""  # how to read it
    wide: bool = False
    min_width: int = 0  # in pixels; on a narrower screen it scrolls sideways

    @property
    def height(self) -> int:
        return int(self.figure["layout"].get("height", 320))


@dataclass(frozen=True)
class Slider:
    """What each threshold admits. Its script also moves any trace whose `meta` names a point."""

    cuts: dict[str, Any]
    positive: str


@dataclass(frozen=True)
class Fold:
    """Blocks that stay out of sight until they are asked for."""

    label: Words
    blocks: Sequence[Block]


type Block = Text | Notes | Tiles | HtmlTable | Chart | Slider | Fold


@dataclass(frozen=True)
class Section:
    title: Words
    blocks: Sequence[Block]


def charts_in(blocks: Sequence[Block]) -> Iterator[Chart]:
    for block in blocks:
        if isinstance(block, Chart):
            yield block
        elif isinstance(block, Fold):
            yield from charts_in(block.blocks)
