"""Choose the master's columns to learn from."""

from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from mato.core.notices import Notice, Phrase
from mato.features.events.past import Past
from mato.features.events.recipe import LogRecipe
from mato.model.events.master import Master
from mato.table.kinds import infer
from mato.table.schema import Column
from mato.table.spelling import option_text
from mato.table.table import Table
from mato.workflow.events.master_leaks import WHO_LEFT, LeakChecks
from mato.workflow.events.options import ColumnChoice
from mato.workflow.train import preprocessing

if TYPE_CHECKING:
    from mato.workflow.events.panel import Panel

_LEAVING = Phrase("The date that is predicted.", "予測する日付です。")


class Choice(NamedTuple):
    recipe: LogRecipe
    columns: tuple[Column, ...]  # all that were read
    unused: dict[str, Phrase]  # why each is not learned from
    notices: list[Notice]


def is_date(table: Table, name: str, choice: ColumnChoice) -> bool:
    typed = infer(table, choice.kinds(table), choice.blanks(table), [name])
    return typed.columns[0].kind == "date"


def choose(panel: Panel, master: Master, target: str | None) -> Choice:
    table, choice, recipe = master.table, panel.choice, panel.recipe
    chosen = [name for name in choice.chosen(table) if name != master.id]
    others = [name for name in table.cells.columns if name not in (master.id, *chosen)]
    unused = dict.fromkeys(others, preprocessing.DROPPED)
    leaving = target if recipe.question == "date" else None
    typed = infer(
        table, choice.kinds(table), choice.blanks(table), [*chosen, *filter(None, [leaving])]
    )
    columns = {column.name: column for column in typed.columns}
    if leaving:
        recipe, unused[leaving] = replace(recipe, leaving=columns.pop(leaving)), _LEAVING
    idle = {"id": preprocessing.IDENTIFIER, "constant": preprocessing.CONSTANT}
    unused |= {name: idle[column.kind] for name, column in columns.items() if column.kind in idle}
    now, start = Past(panel.days, panel.as_of), panel.log.extent.start
    dates = [column for column in typed.columns if column.kind == "date"]
    checks = LeakChecks(now, start, panel.end, master, dates, recipe)
    trusted = choice.matching(table, panel.options.trust)
    notices = list(typed.notices)
    suspects = [c for name, c in columns.items() if name not in unused and name not in trusted]
    if suspects and checks.lacks_leavers():
        notices.append(_lacks_leavers(table.name))
        unused |= {column.name: preprocessing.leak(WHO_LEFT) for column in suspects}
        suspects = []
    for column in suspects:
        if cause := checks.leak_in(column, typed.values[column.name]):
            unused[column.name] = preprocessing.leak(cause)
            notices.append(_notice(column.name, cause))
    kept = tuple(column for name, column in columns.items() if name not in unused)
    return Choice(replace(recipe, master=kept), typed.columns, unused, notices)


def _notice(name: str, cause: Phrase) -> Notice:
    option = option_text("--trust", name)
    return Notice(
        f"Leak: the master's {name!r} {cause.en}, so at an earlier cut-off it would give the "
        f"future away. It was left out; if it never changes, give {option}.",
        f"リーク: マスタの「{name}」は{cause.ja}。過去の基準日では未来の情報になるため、学習から"
        f"除きました。変わることのない情報なら {option} を指定してください。",
        "leak",
        name,
    )


def _lacks_leavers(name: str) -> Notice:
    return Notice(
        f"Leak: those missing from {name} are mostly those who have lately left, so having a row "
        "there gives the future away. Its columns were left out. "
        "Give a master that keeps everyone.",
        f"リーク: {name} にないのは主に最近離れた人なので、行があること自体が未来の情報になります。"
        "マスタの列は学習から除きました。全員が残っているマスタを渡してください。",
        "leak",
    )
