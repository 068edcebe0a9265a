"""Find the date by which a table's rows arrive, and the entities that recur in it.

The cells alone cannot tell a sign-up date from an order date, or a patient from a product, so the
columns' names count too.
"""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from mato.core.arrays import Floats, Ints
from mato.table.spelling import name_words

_FEWEST_ENTITIES = 12  # fewer are a category like any other
_FEWEST_TIMES = 3
_FEWEST_PERIODS = 5  # of a plain number, such as a year
_MOST_BLANK = 0.05  # the share of rows that a date may miss and still order the table
_IN_ORDER = 0.9  # of the steps from row to row, or as a rank correlation

_PERIOD = r"day|week|month|quarter|year|period|yyyymm(dd)?|ym|年月?日?|年度|月度?|週|期間?"
_PERIOD_NAME = re.compile(rf"((fiscal|calendar) )?({_PERIOD})( (no|number|index))?")
_EVENT_NAME = re.compile(
    rf"(date ?time|date|time ?stamp|time|dt|ds|{_PERIOD}|日付|日時|タイムスタンプ)"
    r"( (utc|jst|local))?$"
    r"|.*\b(order|sale|sold|transact|purchas|invoic|visit|book|observ|snapshot|report|event|measur"
    r"|as of|posted|submit|receiv|pickup|trip|week|month)"
    r"|.*(受注|注文|売上|販売|取引|購入|来店|請求|計上|観測|測定|対象|基準|受付|発生|集計)"
)
# Such a date describes the row's subject, even where the file happens to be sorted by it.
_ATTRIBUTE_NAME = re.compile(
    r"birth|\bdob\b|\bborn\b|sign(ed)? ?up|join|regist|enrol|hire|since|opened|found|built|incorp"
    r"|\b(last|latest|first|previous|next|due|expir\w*|renew\w*|customer|member\w*|account)\b"
    r"|subscri|contract|生年|誕生|入会|登録|加入|入社|設立|開設|契約|築|最終|初回|前回|次回|期限"
)
_KEY = r"( ?(id|no|nr|num|number|code|key|name|番号|コード|名|氏名))?\.?"
_PERSON_NAME = re.compile(
    r"(.*\b)?(customer|cust|client|member|user|patient|subject|participant|respondent|student"
    rf"|person|household|account|subscriber|borrower|guest|player|speaker){_KEY}"
    rf"|(顧客|会員|患者|被験者|ユーザー?|利用者|回答者|生徒|学生|学籍|世帯|口座|契約者|お客様){_KEY}|氏名"
)
# The same ones come again in new rows, so a model may fairly learn each of them.
_CATALOGUE_NAME = re.compile(
    r"product|item|sku|article|store|shop|branch|zip|post|region|area|city|state|country|categ"
    r"|type|class|model|brand|dep(ar)?t|plan|role|industr|diag|code$"
    r"|商品|品目|品番|型番|店|郵便|地域|市区|部署|分類|区分|コード$"
)


def _words(name: str) -> str:
    return re.sub(r"[\s\-/()]+", " ", name_words(name)).strip()


def is_period_name(name: str) -> bool:
    return _PERIOD_NAME.fullmatch(_words(name)) is not None


def is_person_name(name: str) -> bool:
    return _PERSON_NAME.fullmatch(_words(name)) is not None


def recurs(codes: Ints) -> bool:
    """Whether many levels come in several rows. Each blank has a code of its own."""
    sizes = np.bincount(codes)
    return bool(
        np.count_nonzero(sizes > 1) >= _FEWEST_ENTITIES and sizes[sizes > 1].sum() > len(codes) / 10
    )


def will_be_new(name: str, codes: Ints) -> bool:
    """Whether new rows will be about other entities than those of this identifier.

    People will be. Other things will be if the table was gathered entity by entity: then their rows
    lie together or number about the same, where a catalogue has a few favourites and a long tail.
    """
    if is_person_name(name):
        return True
    if _CATALOGUE_NAME.search(_words(name)):
        return False
    sizes = np.bincount(codes)
    sizes = sizes[sizes > 0]
    return bool(np.count_nonzero(np.diff(codes)) < 1.1 * len(sizes) or sizes.std() < sizes.mean())


def is_panel(codes: Ints, times: Floats) -> bool:
    """Whether each entity has one row a period, which is more than chance would arrange."""
    periods, period = np.unique(times, return_inverse=True)
    pairs = len(np.unique(codes.astype(np.int64) * len(periods) + period))
    is_crowded = len(codes) / len(periods) >= max(2, len(np.unique(codes)) / 20)
    return is_crowded and pairs >= 0.99 * len(codes)


def arrival(
    dates: Mapping[str, Floats], periods: Mapping[str, Floats], entities: list[Ints]
) -> str | None:
    """The column by which rows arrive. `periods` are numbers with names such as "week"."""
    evidence = {}
    for name, times in {**dates, **periods}.items():
        present = ~np.isnan(times)
        enough = len(np.unique(times[present])) >= (
            _FEWEST_TIMES if name in dates else _FEWEST_PERIODS
        )
        if (
            enough
            and present.mean() >= 1 - _MOST_BLANK
            and not _ATTRIBUTE_NAME.search(_words(name))
        ):
            is_named = name in dates and _EVENT_NAME.match(_words(name)) is not None
            keys_panel = any(is_panel(codes[present], times[present]) for codes in entities)
            in_order = _is_in_order(times[present], in_runs=name in dates)
            if found := 2 * in_order + 2 * keys_panel + is_named:
                evidence[name] = name in dates, found
    return max(evidence, key=lambda name: evidence[name], default=None)


def _is_in_order(times: Floats, in_runs: bool) -> bool:
    """Up or down the whole file or, `in_runs`, within each shop's or customer's rows."""
    steps = np.sign(np.diff(times))
    if in_runs and abs(steps.sum()) >= (2 * _IN_ORDER - 1) * np.count_nonzero(steps):
        return True
    ranks = pl.Series(times).rank().to_numpy()
    return bool(abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > _IN_ORDER)
