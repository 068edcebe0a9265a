"""Share each step of a round among threads, without returning to Python.

A step lasts microseconds, far less than it takes to wake a Python thread. So the leading thread
posts a job of several tasks, and it and its helpers claim them from an atomic counter. It never
waits for a task that nobody has claimed, so a helper that is late or absent costs nothing.
"""

from mato.core.arrays import Ints
from mato.core.hints import keep_loops_rolled, signed
from mato.core.jit import subroutine
from mato.learners.trees.boosting import atomics, histogram, leaves, loss, partition, splitting
from mato.learners.trees.boosting.histogram import first_in_word
from mato.learners.trees.boosting.state import NONE, Binned, Rows, Tree, size_of
from mato.learners.trees.growing.state import Struct

EVALUATE, SAMPLE, PART, COLLECT, SEARCH, QUANTILES, UPDATE = range(7)
POSTED, CLAIMED, DONE, DISMISSED, ARRIVED = 0, 8, 16, 24, 25  # counters, a cache line apart
COUNTERS = 32
_SPINS = 1 << 12  # looks at a counter before offering the core to another thread


@subroutine(inline="numba")
def run(
    data: Binned, rows: Rows, tree: Tree, plan: Struct, team: Ints, job: int, tasks: int
) -> None:
    plan.job, plan.tasks = job, tasks
    work(data, rows, tree, plan, team, signed(0))


@subroutine
def work(data: Binned, rows: Rows, tree: Tree, plan: Struct, team: Ints, thread: int) -> None:
    """Thread 0 posts the job in `plan`, and returns when it is done. Any other thread helps with
    one job after another until it is dismissed."""
    keep_loops_rolled()
    alone, task, idle = thread == 0 and (plan.threads == 1 or plan.tasks == 1), NONE, 0
    if thread == 0 and not alone:
        plan.first_task = team[POSTED]
        atomics.add(team, POSTED, plan.tasks)
    while True:
        if alone:
            task += 1
            if task == plan.tasks:
                return
        else:
            ticket, posted = atomics.read(team, CLAIMED), atomics.read(team, POSTED)
            if ticket >= posted or not atomics.compare_and_swap(team, CLAIMED, ticket, ticket + 1):
                if atomics.read(team, DISMISSED) if thread else atomics.read(team, DONE) == posted:
                    return
                idle += 1
                if idle % _SPINS == 0:
                    atomics.yield_core()
                continue
            task = ticket - plan.first_task
        _perform(data, rows, tree, plan, task, thread)
        if not alone:
            atomics.add(team, DONE, 1)


@subroutine(inline="numba")
def _perform(data: Binned, rows: Rows, tree: Tree, plan: Struct, task: int, thread: int) -> None:
    job, tasks = plan.job, plan.tasks
    if job == SEARCH:
        _search(data, rows, tree, plan, task, thread)
    elif job == UPDATE:
        first, end = len(rows.y) * task // tasks, len(rows.y) * (task + 1) // tasks
        leaves.add_to_margins(rows, tree, plan, first, end)
    elif job == QUANTILES:
        if tree.nodes[task].left == NONE:
            leaves.set_quantile_value(rows, tree, plan, task)
    else:
        for index in range(plan.pieces * task // tasks, plan.pieces * (task + 1) // tasks):
            if job == EVALUATE:
                loss.evaluate(rows, plan, index)
            elif job == SAMPLE:
                piece = tree.pieces[index]
                partition.sample(rows, plan, piece, tree.piece_totals[index])
                if plan.draws_features or plan.round + plan.output == 0:
                    histogram.fill_words(data, rows, tree, plan, piece, tree.scratch[thread, 0])
            elif job == PART:
                line = data.features[tree.nodes[plan.first_node].feature].line
                column = data.by_column[line] if line >= 0 else rows.column
                partition.part(rows, column, tree.sides, tree.pieces[index])
            else:
                partition.collect(rows, tree.pieces[index])


@subroutine(inline="numba")
def _search(data: Binned, rows: Rows, tree: Tree, plan: Struct, task: int, thread: int) -> None:
    """A task has some of the words of dense features. The last has the sparse ones, if any."""
    tasks, words = plan.tasks - (plan.dense_features < len(tree.features)), (0, 0)
    if task == tasks:
        features = tree.features[plan.dense_features :]
    else:
        words = plan.words * task // tasks, plan.words * (task + 1) // tasks
        features = tree.features[first_in_word(plan, words[0]) : first_in_word(plan, words[1])]
    first, end = plan.first_node, plan.end_node
    for node in range(first, end if plan.builds else first):
        if tree.nodes[node].is_smaller and size_of(tree.spans, node):
            if task == tasks:
                histogram.build_sparse(data, rows, tree, plan, node)
            else:
                histogram.build_dense(rows, tree, plan, data.features, node, words)
    together = end - first if plan.symmetric else 1
    for node in range(first, end, together):
        splitting.search(data.features, tree, plan, features, node, node + together, thread)
