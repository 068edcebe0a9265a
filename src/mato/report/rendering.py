"""Turn blocks into HTML, keeping the user's text as text."""

import base64
import hashlib
import math
import re
from functools import cache, partial
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from mato.core.notices import Language, Phrase
from mato.report.blocks import Words, say

_TEMPLATES = Path(__file__).with_name("templates")
_COMMAND = re.compile(r"(\bmato [a-z]+|(?<![\w;!-])(?:--[a-z][a-z-]*|-[ok]\b))", re.ASCII)


def render(template: str, lang: Language, title: Words, **parts: Any) -> str:
    scripts, policy = _scripts()
    template_of = _environment(lang).get_template
    return template_of(template).render(title=title, scripts=scripts, policy=policy, **parts)


def plain(part: Any, lang: Language, is_template: bool = False) -> Any:
    """A figure as JSON's own types, in one language, with every string made literal.

    Plotly reads tags, entities, `%{...}` and `$...$` in its labels, so all are disarmed. Only
    hover and text templates are left alone: never put the user's text in one.
    """
    if isinstance(part, Phrase | str):
        text = say(part, lang)
        return text if is_template else _literal(text)
    if isinstance(part, dict):
        return {key: plain(each, lang, key.endswith("template")) for key, each in part.items()}
    if isinstance(part, np.ndarray | np.generic):
        return plain(part.tolist(), lang, is_template)
    if isinstance(part, list | tuple | range):
        return [plain(each, lang, is_template) for each in part]
    if isinstance(part, float):
        return part if math.isfinite(part) else None
    return part


def _literal(text: str) -> str:
    text = escape(text, quote=False).replace("%{", "&#37;{").replace("$", "&#36;")
    return text.replace("\n", "<br>")


def _prose(words: Words, lang: Language) -> str:
    """Escaped, with commands and options set as code. Every character stays."""
    return _COMMAND.sub(r"<code>\1</code>", escape(say(words, lang)))


@cache
def _environment(lang: Language) -> Any:
    import jinja2  # here, so that scoring does not pay for it

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "say": partial(say, lang=lang),
        "prose": partial(_prose, lang=lang),
        "plain": partial(plain, lang=lang),
        "kind": lambda block: type(block).__name__,
    }
    environment.globals |= {"lang": lang, "phrase": lambda en, ja: Phrase(en, ja).say(lang)}
    return environment


@cache
def _scripts() -> tuple[list[str], str]:
    """Plotly's script and ours, and a policy that runs these two alone and fetches nothing."""
    plotly = find_spec("plotly")  # found without the cost of importing it
    assert plotly and plotly.origin
    files = Path(plotly.origin).parent / "package_data/plotly.min.js", _TEMPLATES / "report.js"
    scripts = [file.read_text(encoding="utf-8") for file in files]
    digests = (base64.b64encode(hashlib.sha256(each.encode()).digest()) for each in scripts)
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests)
    return scripts, (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; "
        "img-src data: blob:; base-uri 'none'; form-action 'none'"
    )
