"""The models that `train` can try. Every file here is imported, so that it can `register` its own.

`base.py` says what a candidate is, and `selection.py` picks those that suit a job.
"""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
