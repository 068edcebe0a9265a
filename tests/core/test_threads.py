import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import mato
from mato.core import threads


def fit(_=None):
    X = np.random.default_rng(0).normal(size=(20_000, 30))
    return mato.LogisticRegression().fit(X, X[:, 0] + X[::-1, 1] > 0).coef_


def test_results_keep_their_order_and_nested_runs_stay_on_their_thread():
    def outer(item):
        return item, set(threads.run(lambda _: threading.get_ident(), range(5))) == {
            threading.get_ident()
        }

    assert threads.run(outer, range(20)) == [(item, True) for item in range(20)]


def test_a_failure_stops_the_other_tasks_and_is_raised():
    def task(item):
        if item == 1:
            raise KeyError(item)
        while True:
            threads.checkpoint()

    with threads.limit(2), pytest.raises(KeyError):
        threads.run(task, range(2))


def test_users_threads_agree_and_leave_blas_as_it_was():
    expected = fit()
    before = [each["num_threads"] for each in threadpool_info()]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(fit, range(4))), [expected] * 4)
    assert [each["num_threads"] for each in threadpool_info()] == before


def test_joblib_workers_agree():
    X = np.random.default_rng(0).normal(size=(20_000, 30))
    fits = joblib.Parallel(2)(joblib.delayed(mato.Ridge().fit)(X, X[:, 0]) for _ in range(2))
    np.testing.assert_array_equal(fits[1].coef_, mato.Ridge().fit(X, X[:, 0]).coef_)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_after_the_pool_has_run_still_fits():
    expected, context = fit(), multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(fit()))
    child.start()
    np.testing.assert_array_equal(queue.get(timeout=120), expected)
    child.join()
