"""Teach skl2onnx a stage through the stage's own lowering."""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper, version_converter
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import Int64TensorType, StringTensorType, guess_numpy_type
from sklearn.base import is_classifier

from spectredge_export.compiler.emit import emit
from spectredge_export.compiler.graph import Graph
from spectredge_export.compiler.lower import lower
from spectredge_export.compiler.tensor import Tensor


def register(stage: type) -> None:
    """Make `skl2onnx.to_onnx` accept `stage`. With no spectra to prove float32 on, it computes in float64."""
    update_registered_converter(
        stage,
        f"Spectredge{stage.__name__}",
        _set_shapes,
        _convert,
        parser=_declare,
        options={"zipmap": [False, True], "nocl": [False, True], "output_class_labels": [False]},
    )


def _lowered(operator: Any) -> Tensor:
    return lower(operator.raw_operator, Tensor.input(operator.raw_operator.n_features_in_))


def _gives_labels(stage: Any) -> bool:
    return bool(is_classifier(stage) and not getattr(stage, "multilabel_", False))


def _declare(scope: Any, stage: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(f"Spectredge{type(stage).__name__}", stage)
    operator.inputs = inputs
    if _gives_labels(stage):
        kind = Int64TensorType if stage.classes_.dtype.kind in "iubf" else StringTensorType
        operator.outputs.append(scope.declare_local_variable("label", kind()))
    name = "probabilities" if is_classifier(stage) else "variable"
    operator.outputs.append(scope.declare_local_variable(name, type(inputs[0].type)()))
    return operator.outputs


def _set_shapes(operator: Any) -> None:
    batch = operator.inputs[0].get_first_dimension()
    operator.outputs[0].type.shape = [batch]
    operator.outputs[-1].type.shape = [batch, _lowered(operator).width]


def _convert(scope: Any, operator: Any, container: Any) -> None:
    graph, stage = Graph(np.float64), operator.raw_operator
    (value,) = emit(
        graph,
        graph.cast(graph.input("input", "batch", stage.n_features_in_), np.float64),
        [_lowered(operator)],
    )
    outputs = [graph.cast(value, guess_numpy_type(operator.inputs[0].type))]
    if _gives_labels(stage):
        labels = graph.constant(stage.classes_, np.int64 if stage.classes_.dtype.kind in "iubf" else object)
        outputs.insert(0, graph.add("Gather", labels, graph.add("ArgMax", value, axis=1, keepdims=0)))

    # skl2onnx stamps every node with its own opset, in which reductions may take their axes otherwise.
    model = graph.model()
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, outputs))
    converted = version_converter.convert_version(model, container.target_opset).graph

    prefix = scope.get_unique_operator_name("spectredge") + "_"
    outer = {"": "", "input": operator.inputs[0].full_name} | dict(
        zip(outputs, operator.output_full_names, strict=True)
    )
    for constant in converted.initializer:
        values = numpy_helper.to_array(constant).ravel().tolist()
        container.add_initializer(prefix + constant.name, constant.data_type, list(constant.dims), values)
    for index, node in enumerate(converted.node):
        container.add_node(
            node.op_type,
            [outer.get(name, prefix + name) for name in node.input],
            [outer.get(name, prefix + name) for name in node.output],
            op_domain=node.domain,
            name=f"{prefix}{index}",
            **{attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute},
        )
