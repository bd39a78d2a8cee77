"""An ONNX graph under construction."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from spectredge.arrays import Array

OPSET = 17
IR_VERSION = 8  # the newest that onnxruntime 1.16 reads is 9, and onnx writes a later one by default


class Graph:
    """Values are named by strings. `dtype` is the precision in which the stages are computed."""

    def __init__(self, dtype: type[np.floating[Any]] = np.float32) -> None:
        self.dtype = dtype
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self.opsets = {"": OPSET}

    def constant(self, value: Any, dtype: Any = None, name: str | None = None) -> str:
        name = name or f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype or self.dtype), name))
        return name

    def add(self, operator: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        name = name or f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def cast(self, value: str, dtype: Any) -> str:
        return self.add("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def widened(self, value: str) -> str:
        """From float32 to the graph's precision."""
        return value if self.dtype is np.float32 else self.cast(value, self.dtype)

    def narrowed(self, value: str) -> str:
        """From the graph's precision to float32."""
        return value if self.dtype is np.float32 else self.cast(value, np.float32)

    def reshape(self, value: str, *shape: int) -> str:
        """To [batch, *shape]."""
        return self.add("Reshape", value, self.constant([-1, *shape], np.int64))

    def reduce(self, how: str, value: str, keep: bool = True, name: str | None = None) -> str:
        """Along the columns. In opset 17 ReduceSum alone takes its axes as an input."""
        if how == "Sum":
            return self.add("ReduceSum", value, self.constant([1], np.int64), name=name, keepdims=int(keep))
        return self.add(f"Reduce{how}", value, name=name, axes=[1], keepdims=int(keep))

    def take(self, value: str, columns: Array, width: int) -> str:
        """The given columns of a value that has `width` of them."""
        if np.any(np.diff(columns) != 1):
            return self.add("Gather", value, self.constant(columns, np.int64), axis=1)
        if len(columns) == width:
            return value
        bounds = (columns[0], columns[-1] + 1, 1)
        return self.add("Slice", value, *(self.constant([bound], np.int64) for bound in bounds))

    def split(self, value: str, widths: list[int]) -> list[str]:
        if len(widths) == 1:
            return [value]
        names = [f"v{len(self.nodes)}_{index}" for index in range(len(widths))]
        self.nodes.append(helper.make_node("Split", [value, self.constant(widths, np.int64)], names, axis=1))
        return names

    def input(self, name: str, *shape: int | str) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        return name

    def output(self, name: str, *shape: int, kind: int = onnx.TensorProto.FLOAT) -> str:
        """Declare the value `name`, of shape [batch, *shape], as an output."""
        self.outputs.append(helper.make_tensor_value_info(name, kind, ["batch", *shape]))
        return name

    def splice(self, model: onnx.ModelProto, value: str) -> str:
        """Run another model on a float32 `value`, and name its last output."""
        model = onnx.compose.add_prefix(model, f"s{len(self.nodes)}_")
        self.add("Identity", value, name=model.graph.input[0].name)
        self.nodes.extend(model.graph.node)
        self.constants.extend(model.graph.initializer)
        for opset in model.opset_import:
            self.opsets[opset.domain] = max(opset.version, self.opsets.get(opset.domain, 0))
        return str(model.graph.output[-1].name)

    def model(self) -> onnx.ModelProto:
        return helper.make_model(
            helper.make_graph(self.nodes, "spectredge", self.inputs, self.outputs, self.constants),
            opset_imports=[helper.make_opsetid(domain, version) for domain, version in self.opsets.items()],
            ir_version=IR_VERSION,
            producer_name="spectredge",
        )
