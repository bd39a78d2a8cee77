"""Other people's stages, converted by their own exporters and spliced into the graph in float32."""

import copy
import io
import warnings
from typing import Any

import numpy as np
import onnx
from sklearn.base import is_classifier

from spectredge.errors import InputError
from spectredge.session import open_session
from spectredge_export.compiler.graph import OPSET
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.reference import reference_output

_ML_OPSET = 3  # the newest that onnxruntime 1.16 runs


def through_torch(module: Any, x: Tensor) -> Tensor:
    """Splice a torch module that maps [batch, x.width] to [batch, outputs]."""
    import torch

    module = copy.deepcopy(module).float().eval().cpu()
    example = torch.ones(2, x.width)
    file: Any = io.BytesIO()
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore", DeprecationWarning)  # only the older exporter reaches opset 17
            width = module(example)[0].numel()
            torch.onnx.export(
                module,
                (example,),
                file,
                dynamo=False,
                opset_version=OPSET,
                input_names=["x"],
                output_names=["y"],
                dynamic_axes={"x": {0: "batch"}, "y": {0: "batch"}},
            )
    except RuntimeError as error:
        raise _refusal(module, "torch.onnx", error) from error
    return x.node("Splice", width=width, foreign=onnx.load_from_string(file.getvalue()))


def through_skl2onnx(stage: Any, x: Tensor) -> Tensor:
    from skl2onnx import to_onnx

    example = np.ones((1, x.width), np.float32)
    options = {id(stage): {"zipmap": False}} if is_classifier(stage) else None
    try:
        model = to_onnx(stage, example, options=options, target_opset={"": OPSET, "ai.onnx.ml": _ML_OPSET})
        given = open_session(model.SerializeToString()).run(None, {model.graph.input[0].name: example})[-1]
    except Exception as error:  # a converter may fail in any way
        raise _refusal(stage, "skl2onnx", error) from error
    width = reference_output(stage, example).shape[1]
    if np.size(given) != width:
        raise _refusal(
            stage, "skl2onnx", ValueError(f"it gives {np.size(given)} numbers in place of {width}")
        )
    return x.node("Splice", width=width, foreign=model)


def _refusal(stage: Any, converter: str, error: Exception) -> InputError:
    cause = str(error).strip().partition("\n")[0]
    return InputError(
        f"{type(stage).__name__} cannot be exported; leave it out or replace it. {converter}: {cause}"
    )
