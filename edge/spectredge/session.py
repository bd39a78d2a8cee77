"""The only module that imports onnxruntime."""

import os
from typing import Any

from spectredge.errors import InputError

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}


def runtime() -> Any:
    """The onnxruntime module."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; recent builds upload usage data otherwise
    import onnxruntime

    return onnxruntime


def open_session(model: bytes, provider: str = "cpu") -> Any:
    """A single-threaded session: a second thread costs more than these graphs take, and spins when idle."""
    onnxruntime = runtime()
    if PROVIDERS.get(provider) not in onnxruntime.get_available_providers():
        raise InputError(f"this onnxruntime has no provider {provider!r}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=[PROVIDERS[provider]])
