"""`export`: write the graph, having checked it against mato."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mato.core.errors import MatoError
from mato.core.notices import Language, Notice, tell
from mato.model.fitted import Fitted
from mato.table.atomic import atomic, check_destination
from mato.table.spelling import quote
from mato.table.table import Table

_NOT_CHECKED = Notice(
    "The graph was not checked against mato, since onnxruntime is not installed.",
    "onnxruntime がインストールされていないため、mato の予測との照合は行っていません。",
    "not_checked",
)
_NO_SPELLINGS = Notice(
    "This model is from an earlier mato, and does not know how its levels were typed. Give the "
    "graph categories with no stray spaces or full-width letters, and try it with --check FILE.",
    "このモデルは以前の mato のもので、カテゴリの元の表記を持っていません。グラフには余分な空白や"
    "全角英数字のない値を渡し、--check FILE で確認してください。",
    "no_spellings",
)


def export(
    fitted: Fitted,
    path: Path,
    inputs: Sequence[Path],
    tables: Iterable[Table] | None,
    lang: Language,
) -> dict[str, Any]:
    """`tables` are the user's own rows, on which the graph is checked as well."""
    if not find_spec("onnx"):
        raise MatoError(
            'Exporting needs the onnx package. In mato\'s folder, run: pip install ".[onnx]"'
        )
    has_runtime = bool(find_spec("onnxruntime"))
    if tables is not None and not has_runtime:
        raise MatoError("--check runs the graph, so it needs: pip install onnxruntime")
    import onnx

    from mato.export.blend import graph_of, input_names
    from mato.export.columns import meaning_of

    if path.suffix.lower() != ".onnx":
        raise MatoError(t"{path}: models are exported as ONNX, so the name must end in .onnx.")
    check_destination(path, inputs)
    model = graph_of(fitted)
    if model.ByteSize() > onnx.checker.MAXIMUM_PROTOBUF:
        raise MatoError("The graph is over ONNX's limit of 2 GB: use fewer trees or columns.")
    graph, checked = model.SerializeToString(), None
    onnx.checker.check_model(graph)
    if has_runtime:
        from mato.export.checking import Checker

        checker = Checker(graph, fitted)
        checker.check_synthetic_rows()
        for table in tables or ():
            checker.check_table(table)
        checked = {"rows": checker.rows, "largest_difference": checker.difference}
    with atomic(path, inputs) as temporary:
        temporary.write_bytes(graph)
    notices = [*_notices(fitted, input_names(fitted)), *[_NOT_CHECKED] * (not has_runtime)]
    tell(notices, lang)
    return {
        "inputs": [
            {
                "name": each.name,
                "type": "string" if column.kind == "category" else "double",
                "meaning": meaning_of(column),
            }
            for each, column in zip(model.graph.input, fitted.columns, strict=True)
        ],
        "outputs": [each.name for each in model.graph.output],
        "labels": list(fitted.head.labels),
        "checked": checked,
        "notices": [notice.as_dict(lang) for notice in notices],
    }


def _notices(fitted: Fitted, names: dict[str, str]) -> Iterator[Notice]:
    if fitted.events:
        yield Notice(
            "The graph takes the features that `mato features` makes from the log, not the log.",
            "グラフの入力はログそのものではなく、`mato features` がログから作る特徴量です。",
            "takes_features",
        )
    if fitted.run is None and any(column.kind == "category" for column in fitted.columns):
        yield _NO_SPELLINGS
    if renamed := {old: new for old, new in names.items() if old != new}:
        old, new = quote(renamed), quote(renamed.values())
        yield Notice(
            f"The graph has an output called {old}, so the input of that name is {new}.",
            f"グラフの出力名と重なるため、入力の {old} は {new} としました。",
            "renamed_column",
        )
