"""The limits on memory that `ulimit -v` and `ulimit -d` put on this process."""

import sys


def process_limit() -> int | None:
    """In bytes; None if there is none."""
    if sys.platform == "win32":
        return None
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min((each for each in limits if each != resource.RLIM_INFINITY), default=None)
