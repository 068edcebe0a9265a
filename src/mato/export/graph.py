"""Write an ONNX graph with ordinary arithmetic. All numbers in it are in double precision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# StringSplit came with 20, and TreeEnsemble, which has double precision, with 5.
OPSETS = {"": 21, "ai.onnx.ml": 5}
IR_VERSION = 10
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")


def _operator(name: str, reflected: bool = False) -> Callable[[Tensor, Any], Tensor]:
    def apply(self: Tensor, other: Any) -> Tensor:
        other = other if isinstance(other, Tensor) else np.asarray(other, np.float64)
        return self.graph.op(name, *((other, self) if reflected else (self, other)))

    return apply


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in the graph. Arithmetic on it adds a node."""

    graph: Graph
    name: str

    __array_ufunc__ = None  # so that an array on the left leaves the arithmetic to this class
    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __matmul__, __pow__ = _operator("Div"), _operator("MatMul"), _operator("Pow")
    __lt__, __gt__, __ge__ = _operator("Less"), _operator("Greater"), _operator("GreaterOrEqual")
    __or__, equals = _operator("Or"), _operator("Equal")

    def op(self, name: str, *inputs: Any, **attributes: Any) -> Tensor:
        return self.graph.op(name, self, *inputs, **attributes)

    def where(self, if_true: Any, if_false: Any) -> Tensor:
        return self.op("Where", if_true, if_false)

    def floats(self) -> Tensor:
        return self.op("Cast", to=TensorProto.DOUBLE)

    def ints(self) -> Tensor:
        return self.op("Cast", to=TensorProto.INT64)

    def clip(self, least: float = -np.inf, most: float = np.inf) -> Tensor:
        """What becomes of NaN is up to the runtime."""
        return self.op("Clip", float(least), float(most))

    def sum(self, axis: int = 1, keepdims: bool = True) -> Tensor:
        return self.op("ReduceSum", [axis], keepdims=int(keepdims))

    def reshape(self, *shape: int) -> Tensor:
        """A size of 0 keeps that axis as it is."""
        return self.op("Reshape", shape)

    def columns(self, indices: Any) -> Tensor:
        return self.op("Gather", np.asarray(indices, np.int64), axis=1)

    def pick(self, table: Any) -> Tensor:
        """table[self], where −1 is the last row."""
        return self.graph.op("Gather", table, self)

    def encoded(self, keys: Any, codes: Any, default: int = -1) -> Tensor:
        """The code of each string or number."""
        if not len(keys):
            return self.graph.op("Expand", default, self.op("Shape"))
        return self.op(
            "LabelEncoder",
            keys_tensor=np.asarray(keys, object if isinstance(keys[0], str) else np.float64),
            values_tensor=np.asarray(codes, np.int64),
            default_tensor=np.array([default], np.int64),
        )


class Graph:
    """Equal constants, and equal operations on the same inputs, are written once."""

    def __init__(self, taken: Sequence[str]) -> None:
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._results: dict[bytes, Tensor] = {}
        self._constants: dict[bytes, TensorProto] = {}
        self._names = (name for number in count() if (name := f"_{number}") not in taken)

    def input(self, name: str, kind: int, meaning: str) -> Tensor:
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["n", 1], meaning))
        return Tensor(self, name)

    def output(self, name: str, value: Tensor, kind: int, *shape: int) -> None:
        self._nodes.append(helper.make_node("Identity", [value.name], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, kind, ["n", *shape]))

    def op(self, name: str, *inputs: Any, **attributes: Any) -> Tensor:
        node = helper.make_node(
            name,
            [each.name if isinstance(each, Tensor) else self._constant(each) for each in inputs],
            [],
            domain="ai.onnx.ml" if name in _ML_OPERATORS else None,
            **{
                key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
                for key, value in attributes.items()
            },
        )
        if (key := _digest(node)) not in self._results:
            node.output.extend(next(self._names) for _ in range(1 + (name == "StringSplit")))
            self._nodes.append(node)
            self._results[key] = Tensor(self, node.output[0])
        return self._results[key]

    def only_if(self, condition: Tensor, build: Callable[[], Tensor], otherwise: Tensor) -> Tensor:
        """What `build` computes, which is run only if the condition holds."""

        def branch(make: Callable[[], Tensor]) -> onnx.GraphProto:
            outer = self._nodes, self._results
            self._nodes, self._results = [], dict(self._results)
            name = make().op("Identity").name
            nodes, (self._nodes, self._results) = self._nodes, outer
            result = helper.make_tensor_value_info(name, TensorProto.DOUBLE, [None, None])
            return helper.make_graph(nodes, name, [], [result])

        return condition.op("If", then_branch=branch(build), else_branch=branch(lambda: otherwise))

    def model(self, name: str) -> onnx.ModelProto:
        constants = list(self._constants.values())
        graph = helper.make_graph(self._nodes, name, self.inputs, self.outputs, constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def _constant(self, value: Any) -> str:
        tensor = numpy_helper.from_array(np.asarray(value))
        if (key := _digest(tensor)) not in self._constants:
            tensor.name = next(self._names)
            self._constants[key] = tensor
        return self._constants[key].name


def beside(parts: Sequence[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else parts[0].op("Concat", *parts[1:], axis=1)


def total(parts: Sequence[Tensor]) -> Tensor:
    return sum(parts[1:], parts[0])


def _digest(message: Any) -> bytes:
    return sha256(message.SerializeToString()).digest()
