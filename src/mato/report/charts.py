"""Plotly figures as plain dicts, in one style. Extra keywords go to Plotly as they are.

Draw with SVG traces: WebGL ones need `eval`, which a page's policy forbids. Thin many points first.
"""

from collections.abc import Sequence
from typing import Any

from mato.core.notices import Phrase
from mato.report.blocks import Figure, Words, say
from mato.report.wording import shorten_apart

type Part = dict[str, Any]

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#cc79a7", "#56b4e9", "#333333", "#b8a900")
INK, GREY, PALE, GRID = "#1f2933", "#8793a0", "#b9c2cc", "#e8ecf0"
SEQUENTIAL = [[0, "#eaf2f8"], [0.1, "#c6dff0"], [0.5, "#7db8dc"], [1, "#005a8f"]]
DIVERGING = [[0, RED], [0.5, "#f7f7f7"], [1, BLUE]]
HOVER_SHARES = "%{xaxis.title.text}: %{x:.1%}<br>%{yaxis.title.text}: %{y:.1%}<extra></extra>"
_FONT = 'system-ui, "Hiragino Sans", "Yu Gothic UI", "Noto Sans CJK JP", sans-serif'


def figure(
    traces: Sequence[Part], x: Part | None = None, y: Part | None = None, **layout: Any
) -> Figure:
    """`x` and `y` come from `axis`, `share_axis` or `name_axis`."""
    legend = {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"}
    style = {
        "height": 320,
        "margin": {"l": 10, "r": 16, "t": 12, "b": 10},
        "font": {"family": _FONT, "size": 12, "color": INK},
        "colorway": PALETTE,
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "hovermode": "closest",
        "hoverlabel": {"namelength": -1},
        "dragmode": False,  # so that a finger scrolls the page
        "legend": legend | layout.pop("legend", {}),
        "xaxis": x or axis(),
        "yaxis": y or axis(),
    }
    return {"data": list(traces), "layout": style | layout}


def axis(title: Words = "", **more: Any) -> Part:
    style = {"automargin": True, "gridcolor": GRID, "zerolinecolor": "#c5cdd6"}
    style["ticklabelstandoff"] = 5  # or the two axes' first labels meet in the corner
    return style | {"title": {"text": title, "standoff": 8}, "exponentformat": "SI"} | more


def share_axis(title: Words = "", **more: Any) -> Part:
    """From 0% to 100%."""
    return axis(title, **{"range": [-0.01, 1.02], "tickformat": ".0%"} | more)


def name_axis(names: Sequence[Words], title: Words = "", width: int = 26, **more: Any) -> Part:
    """Names at 0, 1, 2...: as positions, "01" stays a name, and two that look alike stay two."""
    en = shorten_apart([say(name, "en") for name in names], width)
    ja = shorten_apart([say(name, "ja") for name in names], width)
    short = list(map(Phrase, en, ja))
    ticks = {"tickmode": "array", "tickvals": list(range(len(names))), "ticktext": short}
    style: Part = {"showgrid": False, "zeroline": False, "ticks": ""}
    style["ticklabeloverflow"] = "allow"  # hidden names would get no margin made for them
    return axis(title, **ticks | style | more)


def line(x: Any, y: Any, name: Words = "", color: str = BLUE, **more: Any) -> Part:
    """Without a name, it stays out of the legend."""
    style = {"color": color, "width": 2.2} | more.pop("line", {})
    return _trace(x, y, name) | {"mode": "lines", "line": style} | more


def guide(x: Any, y: Any, name: Words = "") -> Part:
    """A dashed line to compare with, such as chance."""
    return line(x, y, name, GREY, line={"dash": "dash", "width": 1.4}, hoverinfo="skip")


def points(x: Any, y: Any, name: Words = "", color: Any = BLUE, **more: Any) -> Part:
    style = {"color": color, "size": 7} | more.pop("marker", {})
    return _trace(x, y, name) | {"mode": "markers", "marker": style} | more


def _trace(x: Any, y: Any, name: Words) -> Part:
    return {"type": "scatter", "x": x, "y": y, "name": name, "showlegend": bool(name)}


def bars(
    names: Sequence[Words], values: Any, title: Words = "", color: Any = BLUE, **more: Any
) -> Figure:
    """A whole figure of horizontal bars, the first at the top. Hovering gives the full name."""
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": list(range(len(names))),
        "marker": {"color": color},
        "hovertext": list(names),
        "hovertemplate": "%{hovertext}<br>%{x:,.4~r}<extra></extra>",
    }
    down = name_axis(names, range=[len(names) - 0.5, -0.5])
    return figure(
        [trace | more], axis(title), down, height=max(150, 70 + 26 * len(names)), bargap=0.3
    )
