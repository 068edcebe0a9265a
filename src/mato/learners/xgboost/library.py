"""XGBoost is imported only when it is asked for, since it may fail to load."""

import sys
from typing import Any

from mato.core.errors import MatoError
from mato.core.messages import message

# Its compiled code needs OpenMP, which its package leaves to the system on these two.
_REMEDIES = {
    "darwin": message("Run `brew install libomp`"),
    "win32": message("Install the Microsoft Visual C++ Redistributable"),
}
_REINSTALL = message("Run `pip install --force-reinstall --no-deps xgboost`")


def import_xgboost() -> Any:
    try:
        import xgboost
    except (ImportError, OSError, ValueError) as error:  # XGBoostError is a ValueError
        lacks_openmp = "could not be loaded" in str(error)
        remedy = _REMEDIES.get(sys.platform, _REINSTALL) if lacks_openmp else _REINSTALL
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise MatoError(
            t"XGBoost cannot be used: {reason}. {remedy}, or choose other models with --models."
        ) from error
    return xgboost
