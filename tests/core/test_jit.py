import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from mato.core.jit import kernel

KERNEL = """
import sys
import numpy as np
from mato.core import progress
from mato.core.jit import kernel

@kernel
def total(values):
    return values[0] + values[1]

progress.when_compiling.append(lambda: print("Compiling", file=sys.stderr))
for dtype in sys.argv[1:]:
    assert total(np.array([1, 2], dtype)) == 3
"""


def start(script, *dtypes, **environment):
    words = [sys.executable, script, *dtypes]
    return subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=os.environ | environment)


def compiles(process):
    said = process.communicate()[1]
    assert process.returncode == 0, said
    return "Compiling" in said


def test_processes_that_compile_at_once_each_keep_their_own_code(tmp_path):
    (script := tmp_path / "kernels.py").write_text(KERNEL)
    dtypes = ["float32", "float64", "int16"]
    assert all(map(compiles, [start(script, dtype) for dtype in dtypes]))
    assert not compiles(start(script, *dtypes))
    longest = max(len(file.name) for file in tmp_path.rglob("*.nbc"))
    assert longest <= len("__init__.cpython-314.pyc")  # Windows limits a path's length


def test_kernels_run_where_nothing_can_be_cached(tmp_path):
    (script := tmp_path / "kernels.py").write_text(KERNEL)
    (blocked := tmp_path / "__pycache__").touch()  # a file, so not even root can write in it
    compiles(start(script, "float64", XDG_CACHE_HOME=str(blocked), HOME=str(blocked)))
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize("kept", [slice(2000), slice(None, None, -1)])
def test_a_damaged_cache_file_is_replaced(tmp_path, kept):
    (script := tmp_path / "kernels.py").write_text(KERNEL)
    assert compiles(start(script, "float64"))
    (cached,) = tmp_path.rglob("*.nbc")
    cached.write_bytes(cached.read_bytes()[kept])
    assert compiles(start(script, "float64"))
    assert not compiles(start(script, "float64"))


def test_a_kernel_is_compiled_again_when_one_that_it_calls_changes(tmp_path):
    header = "from mato.core.jit import kernel\n"
    (script := tmp_path / "caller.py").write_text(
        f"{header}import sys\nfrom callee import inner\n"
        "@kernel\ndef outer(): return inner()\nassert outer() == int(sys.argv[1])"
    )
    for answer in "1", "22":
        (tmp_path / "callee.py").write_text(f"{header}@kernel\ndef inner(): return {answer}")
        compiles(start(script, answer))


def one():
    return 1


def test_numba_still_has_the_private_parts_that_make_kernels_quick():
    """If this fails, results are still right, but see `core.jit._compile`."""
    assert type(kernel(one)._cache._cache_file).__module__ == "mato.core.jit"
    with pytest.raises(numba.NumbaError, match="NRT"):
        kernel(allocates=False)(lambda: np.zeros(1))()


def test_kernels_run_uncached_if_numbas_cache_changes(monkeypatch):
    monkeypatch.delattr("numba.core.caching.IndexDataCacheFile._dump")
    compiled = kernel(one)
    assert compiled() == 1
    assert compiled.stats.cache_path is None


def test_the_second_process_compiles_the_types_that_training_uses():
    script = """
import mato
from mato.cli import warming
from mato.core import products
from mato.learners.network import backpropagation
from mato.learners.svm import dual_descent
from mato.learners.trees.boosting import rounds
from mato.learners.trees.growing import grower
kernels = dual_descent._passes, products.add_gram_times, backpropagation.run, grower._advance
warming._fit_the_others()
assert not rounds.boost.signatures, "the first process compiles this"
before = [each.signatures for each in kernels]
mato.train("examples/customers.csv", "churned")
assert all(before) and before == [each.signatures for each in kernels]
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])
