"""Checking the settings of the tree learners."""

from numbers import Integral, Real
from typing import Any

from mato.core.errors import MatoError
from mato.core.messages import OR, message


class Settings:
    def _allow(
        self,
        name: str,
        *,
        whole: int = 0,
        share: bool = False,
        most: float = 0,
        others: tuple[Any, ...] = (),
    ) -> None:
        """Require a whole number from `whole` up, a `share`, a number from 0 to `most`, or one of
        the `others`."""
        value: Any = getattr(self, name)
        if whole and isinstance(value, Integral):
            fine = int(value) >= whole
        elif isinstance(value, Real):
            fine = 0 < float(value) <= 1 if share else most > 0 and 0 <= float(value) <= most
        else:
            fine = value in others
        if not fine:
            kinds = {
                message(t"a whole number of at least {whole}"): whole,
                message("a fraction above 0 and up to 1"): share,
                message(t"a number from 0 to {most}"): most,
            }
            allowed = [kind for kind in kinds if kinds[kind]] + [repr(other) for other in others]
            raise MatoError(t"{name} must be {OR.join(allowed)}, not {value!r}.")
