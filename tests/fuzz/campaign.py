"""Run one seeded case after another until the time is up, and report those that fail."""

import argparse
import faulthandler
import random
import sys
import time
import traceback
import warnings


def main(case, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--cases", type=int, default=sys.maxsize, help="stop after this many")
    arguments = parser.parse_args()
    warnings.simplefilter("error")
    deadline, count, faults = time.monotonic() + arguments.seconds, 0, {}
    while time.monotonic() < deadline and count < arguments.cases:
        seed = arguments.seed + count
        count += 1
        faulthandler.dump_traceback_later(120, exit=True)  # a hang
        try:
            case(random.Random(seed))
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a panic in Rust is no Exception
            frames = traceback.extract_tb(error.__traceback__)
            where = [(f.filename, f.lineno) for f in frames if "site-packages" not in f.filename]
            if faults.setdefault(where[-1], seed) == seed:
                print(f"--seed {seed} --cases 1\n{traceback.format_exc()}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    print(f"{count} cases, {len(faults)} kinds of fault")
    sys.exit(bool(faults))
