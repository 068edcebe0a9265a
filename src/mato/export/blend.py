"""The whole model as a graph: its inputs, the blend of its members, and its head."""

import json
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto

import mato
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.export import records
from mato.export.columns import Category, Input, read_column
from mato.export.features import features_of
from mato.export.graph import Graph, Tensor, beside, total
from mato.export.trees import trees
from mato.features.recipe import Recipe
from mato.model.fitted import Fitted, Predictor
from mato.model.head import LARGEST_EXPONENT, Head
from mato.model.listing import renaming
from mato.predictors.kernel import Kernel
from mato.predictors.linear import Linear
from mato.predictors.network import Network
from mato.predictors.trees import Trees
from mato.table.spelling import option_text, quote

_WRITERS: dict[type, Any] = {
    Linear: records.linear,
    Network: records.network,
    Kernel: records.kernel,
    Trees: trees,
}


def input_names(fitted: Fitted) -> dict[str, str]:
    """Each column's input. It has the column's name, unless an output has that."""
    names = [column.name for column in fitted.columns]
    outputs = ("probabilities", "label") if fitted.head.labels else ("prediction",)
    return {name: name for name in names} | renaming(names, outputs)


def graph_of(fitted: Fitted) -> onnx.ModelProto:
    _refuse_text(fitted)
    blend, head, names = fitted.blend, fitted.head, input_names(fitted)
    graph = Graph(list(names.values()))
    columns = {c.name: read_column(graph, fitted, c, names[c.name]) for c in fitted.columns}
    first = next(iter(columns.values()))
    zeros = (first.codes if isinstance(first, Category) else first.op("IsNaN")).floats() * 0
    zeros = zeros.reshape(-1, 1)
    parts = [m.weight * _margins(blend.recipes[m.recipe], m.record, columns) for m in blend.members]
    _add_outputs(graph, head, total([zeros + blend.bias, *parts]))

    model = graph.model(head.target.name)
    model.producer_name, model.producer_version = "mato", mato.__version__
    facts: dict[str, Any] = {"target": head.target.name, "task": head.task, "labels": head.labels}
    facts |= {"run": fitted.run.as_dict()} if fitted.run else {}
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in facts.items()}
    onnx.helper.set_model_props(model, texts)
    return model


def _refuse_text(fitted: Fitted) -> None:
    if texts := [column.name for column in fitted.columns if column.kind == "text"]:
        raise MatoError(
            t"ONNX's standard operators cannot cut the text of {quote(texts, 8)} into terms as "
            t"mato does. Train again with {option_text('--drop', ','.join(texts))}, or with "
            t"{option_text('--kind', f'{texts[0]}=category')} if its cells repeat. To keep the "
            t"text, serve the model from Python with predict_one."
        )


def _margins(recipe: Recipe, record: Predictor, columns: dict[str, Input]) -> Any:
    if not recipe.width:  # training found nothing to learn from
        return record.margins(Matrix.of(np.empty((1, 0))))
    features = features_of(recipe, columns)
    margins, unseen_part = _WRITERS[type(record)](record, features)
    if (unseen := features.unseen) is None:
        return margins
    return margins.graph.only_if(unseen.anywhere, lambda: margins - unseen_part(unseen), margins)


def _add_outputs(graph: Graph, head: Head, margins: Tensor) -> None:
    if not head.labels:
        graph.output("prediction", _numbers(head, margins).reshape(-1), TensorProto.DOUBLE)
        return
    if head.positive is None:
        probabilities = margins.op("Softmax", axis=1)
        classes = probabilities.op("ArgMax", axis=1, keepdims=0)
    else:
        probabilities = beside([margins * 0, margins]).op("Softmax", axis=1)
        is_yes = probabilities.columns(head.positive) >= head.threshold
        classes = is_yes.where(head.positive, 1 - head.positive)
    graph.output("probabilities", probabilities, TensorProto.DOUBLE, len(head.labels))
    graph.output("label", classes.pick(np.array(head.labels, object)), TensorProto.STRING)


def _numbers(head: Head, margins: Tensor) -> Tensor:
    sizes = head.sign * margins
    if head.link != "identity":
        sizes = sizes.clip(most=min(head.ceiling, LARGEST_EXPONENT)).op("Exp")
        sizes = sizes if head.link == "log" else (sizes - 1).clip(0)
    return head.sign * (sizes if head.floor is None else sizes.clip(head.floor))
