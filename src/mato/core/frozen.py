"""The base of everything that a model file stores."""

from string.templatelib import Template

import msgspec

from mato.core.errors import MatoError


class Frozen(msgspec.Struct, frozen=True, eq=False, dict=True):
    """Plain data: strings, finite numbers, tuples, dicts, typed arrays and other `Frozen`s.

    Each subclass states its `tag`. Tags and field names are the stored format, so a renamed field
    keeps its old name through `msgspec.field(name=…)`, and a new one defaults to what older files
    meant. JSON has no NaN, so a number that may be absent is `float | None`; arrays may hold NaN.
    """


def require(condition: object, fault: Template | str) -> None:
    """Refuse stored data that breaks a rule which the kernels rely on."""
    if not condition:
        raise MatoError(fault)
