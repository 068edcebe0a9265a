"""Which of two classes is the one that people look for."""

import re

from mato.core.arrays import Floats

_CLEARLY_RARER = 0.4
_VERY_RARE = 0.2  # a "not delivered" this rare may well be the event, whatever its grammar
_YES = re.compile(
    r"\+?1|t|true|y|yes|on|pos|positive|ja|oui|si|sí|はい|あり|有|有り|ある|する|した|済|済み|真|該当|陽性|[○〇◯✓✔]"
)
_NO = re.compile(
    r"-1|0|f|false|n|no|off|neg|negative|いいえ|なし|無|無し|ない|しない|未|偽|非該当|陰性|[×✕]"
)
_ENDING = re.compile(r"(.+?)(あり|有り|有|する|した)")
_NOT = r"(?:(?:did|does|will|is)[ _-]?)?(?:not|non|no|never|didn'?t)[ _-]?|[非未無]"
_OPPOSITE = r"(?:un|in|ab|dis|ir)-?|不"  # these make words of their own: unpaid, 不良
# Of these, it is the failure that people look for.
_AS_IT_SHOULD_BE = re.compile(
    r".*(paid|normal|ok|good|healthy|valid|satisfied|happy|active|stable|safe|compliant|conforming"
    r"|retained|renewed|on.?time|良|良品|合格|適合|正常|満足|払い?|納|入金|継続|更新)"
)
_EVENT = re.compile(r".*(churn|fraud|default|spam|cancel|解約|退会|離脱|退職|購入|成約|故障).*")


def positive_class(keys: tuple[str, ...], shares: Floats) -> int | None:
    """None if the labels and their shares leave it in doubt.

    >>> positive_class(("churn", "not churn"), [0.7, 0.3])
    0
    >>> positive_class(("paid", "unpaid"), [0.9, 0.1])
    1
    """
    if (yes := _evident_yes(keys)) is not None:
        return yes
    for plain, negated in ((0, 1), (1, 0)):
        found = re.fullmatch(f"(?:({_NOT})|{_OPPOSITE})(.+)", keys[negated])
        if not found or keys[plain] not in (
            found[2],
            f"{found[2]}d",
            f"{found[2]}ed",
            f"{found[2]}済",
        ):
            continue
        is_rarer = shares[negated] <= _CLEARLY_RARER
        if _AS_IT_SHOULD_BE.fullmatch(found[2]):
            return negated if is_rarer else None
        is_doubtful = shares[negated] <= _VERY_RARE if found[1] else is_rarer
        return None if is_doubtful and not _EVENT.fullmatch(found[2]) else plain
    rarer = int(shares[1] <= shares[0])
    return rarer if shares[rarer] <= _CLEARLY_RARER else None


def _evident_yes(keys: tuple[str, ...]) -> int | None:
    """The label that says yes, or that stands beside one that says no.

    >>> tuple(map(_evident_yes, [("no", "yes"), ("購入あり", "購入なし"), ("1", "2")]))
    (1, 0, None)
    """
    for index, (key, other) in enumerate([keys, keys[::-1]]):
        says_yes, says_no = _YES.fullmatch(key), _NO.fullmatch(other)
        # One letter or digit proves nothing alone: 1 may stand beside 2, and F beside M.
        plainly_yes = says_yes and not (len(key) == 1 and key.isascii())
        plainly_no = says_no and (other == "0" or not (len(other) == 1 and other.isascii()))
        ending = _ENDING.fullmatch(key)
        paired = ending and re.fullmatch(re.escape(ending[1]) + "(なし|無し|無|しない|せず)", other)
        if (says_yes and says_no) or plainly_yes or plainly_no or paired:
            return index
    return None
