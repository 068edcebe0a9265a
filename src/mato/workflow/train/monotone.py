"""--increasing and --decreasing: which way the prediction must go as a column rises.

The whole model obeys because each part does. Such a column becomes only features that rise with
it, and takes part in no cross. Each member is monotone in those features, the blend's weights are
positive, and the head rises with the margin.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from msgspec import structs

from mato.core.errors import MatoError
from mato.core.notices import Notice, Phrase
from mato.evaluation.summary import Constraints, Training
from mato.report.wording import fill, joined, number, quoted
from mato.workflow.options import select
from mato.workflow.train.candidates.base import FAMILIES, Candidate
from mato.workflow.train.cross_validation import CrossValidation
from mato.workflow.train.problem import Problem
from mato.workflow.train.setup import Setup

_CLEAR = 2.0  # standard errors


def constrained(problem: Problem, setup: Setup) -> Problem:
    """With the directions that the options ask for."""
    options, head = setup.options, problem.head
    rising, falling = (
        select(setup.table, names) for names in (options.increasing, options.decreasing)
    )
    if not (rising or falling):
        return problem
    if head.task == "multiclass":
        raise MatoError(
            "--increasing and --decreasing need a number or two classes: many classes have no "
            "order to rise in."
        )
    if not head.positive_is_settled:
        raise MatoError(t"Which of {head.listed} should rise or fall? Pass --positive.")
    if options.pca:
        raise MatoError("--pca mixes the columns, so --increasing and --decreasing cannot hold.")
    if both := [name for name in rising if name in falling]:
        raise MatoError(t"{both[0]!r} cannot be both increasing and decreasing.")
    if head.target.name in (*rising, *falling):
        raise MatoError(t"{head.target.name!r} is the target. Name the columns that it depends on.")
    sign = -1 if head.positive == 0 else 1  # the margin favours the second class
    wanted = dict.fromkeys(rising, sign) | dict.fromkeys(falling, -sign)
    used = [column for column in problem.columns if column.name in wanted]
    for column in used:
        if column.kind != "number":
            raise MatoError(
                t"--increasing and --decreasing take numbers, and {column.name!r} was not read as "
                t"one. If it is, pass --kind {column.name}=number."
            )
    return replace(problem, directions={column.name: wanted[column.name] for column in used})


def obedient(candidates: list[Candidate], problem: Problem) -> list[Candidate]:
    """Those that can keep to the problem's directions."""
    able = [each for each in candidates if each.can_be_monotone or not problem.directions]
    if not able:
        names = ", ".join(each.name for each in candidates)
        aim = "classes" if problem.classes else "numbers"
        others = ", ".join(
            n for n, f in FAMILIES.items() if f.can_be_monotone and aim in f.predicts
        )
        raise MatoError(t"{names} cannot obey --increasing or --decreasing. These can: {others}.")
    return able


def with_cost(
    summary: Training, validation: CrossValidation, everyone: list[Candidate]
) -> Training:
    """With the constraints, if there are any, and a notice of what they cost."""
    if not validation.problem.directions:
        return summary
    found = _compared(validation, everyone)
    said = joined(list(_sentences(found, not validation.problem.classes)))
    notice = Notice(said.en, said.ja, "constraints")
    return structs.replace(summary, constraints=found, notices=(*summary.notices, notice))


def _compared(validation: CrossValidation, everyone: list[Candidate]) -> Constraints:
    """Validate `everyone` without the constraints, and compare on the same held-out rows."""
    problem = validation.problem
    free = CrossValidation(validation.dataset, replace(problem, directions={}), everyone)
    ours, theirs = (each.run_until(validation.first_folds) for each in (validation, free))
    margins = [each.blend().margins for each in (ours, theirs)]
    excess = (ours.row_losses(margins[0]) - theirs.row_losses(margins[1]))[ours.scored]
    excess *= problem.population_weights[ours.rows[ours.scored]]
    sign = -1 if problem.head.positive == 0 else 1
    return Constraints(
        increasing=tuple(name for name, way in problem.directions.items() if way == sign),
        decreasing=tuple(name for name, way in problem.directions.items() if way != sign),
        left_out=tuple(each.name for each in everyone if not each.can_be_monotone),
        rows=len(excess),
        loss=ours.loss(margins[0]),
        free_loss=theirs.loss(margins[1]),
        is_clear=bool(abs(excess.mean()) > _CLEAR * excess.std() / np.sqrt(len(excess))),
    )


def _sentences(found: Constraints, is_number: bool) -> Iterator[Phrase]:
    if found.increasing:
        en, ja = "Raising {x} never lowers the prediction.", "{x}が増えても、予測は下がりません。"
        yield fill(en, ja, x=quoted(*found.increasing))
    if found.decreasing:
        en, ja = "Raising {x} never raises the prediction.", "{x}が増えても、予測は上がりません。"
        yield fill(en, ja, x=quoted(*found.decreasing))
    if found.left_out:
        en, ja = "Left out, since they cannot obey: {x}.", "制約を守れない {x} は除きました。"
        yield fill(en, ja, x=", ".join(found.left_out))
    change = found.loss / found.free_loss - 1 if found.free_loss else 0
    yield fill(
        "On {rows} held-out rows, {name} is {loss} with the constraints and {free} without "
        "({change}){doubt}.",
        "学習に使っていない {rows} 行での{name}は、制約ありで {loss}、なしで {free} です"
        "（{change}{doubt}）。",
        rows=f"{found.rows:,}",
        name=Phrase("RMSE", " RMSE ") if is_number else Phrase("log loss", "対数損失"),
        loss=number(found.loss, 4),
        free=number(found.free_loss, 4),
        change=f"{change:+z.1%}",
        doubt="" if found.is_clear else Phrase(", which may be chance", "、誤差の範囲"),
    )
