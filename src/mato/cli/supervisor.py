"""Under `ulimit -v`, run the command in a child process, to say why if it is aborted.

Polars and the other compiled libraries do not raise MemoryError. They end the process.
"""

import os
import signal
import sys
from pathlib import Path

from mato.cli.terminal import complain
from mato.table.atomic import remove_leftovers


def supervise(limit: int) -> None:
    """Returns in the child. The parent waits, and exits as the child did."""
    child = os.fork()
    if not child:
        os.environ["RUST_BACKTRACE"] = "0"  # printing one needs memory, and can hang without it
        return
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: os.kill(child, number))
    # Ctrl-C at a terminal reaches the child as well; a program's signal reaches only us.
    is_typed = sys.stdin is not None and sys.stdin.isatty()
    signal.signal(signal.SIGINT, lambda number, _: None if is_typed else os.kill(child, number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    # 1 is an import or a thread that could not start, and 127 is the C library giving up.
    if status in (1, 127, -signal.SIGABRT, -signal.SIGSEGV, -signal.SIGBUS):
        for word in sys.argv:
            remove_leftovers(Path(os.path.expanduser(word.rpartition("=")[2])).parent, child)
        remove_leftovers(Path(), child)
        complain(
            t"The job stopped, most likely for lack of memory: this process is limited to "
            t"{limit / 1e9:,.1f} GB (see `ulimit -a`). Raise that, or use fewer rows or columns."
        )
        sys.exit(2)
    sys.exit(status if status >= 0 else 128 - status)
