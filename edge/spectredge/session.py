"""The only module that imports onnxruntime."""

import os
import sys
from typing import Any

from spectredge.board.crashes import Machine
from spectredge.errors import InputError

# Each is followed by what takes the nodes that it cannot run. The CPU always comes last.
PROVIDERS = {
    "cpu": ["CPUExecutionProvider"],
    "cuda": ["CUDAExecutionProvider"],
    "tensorrt": ["TensorrtExecutionProvider", "CUDAExecutionProvider"],
}


def runtime() -> Any:
    """The onnxruntime module, unless importing it is known to crash on this machine."""
    if "onnxruntime" not in sys.modules and (crash := Machine.this().crash()):
        raise InputError(crash)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; recent builds upload usage data otherwise
    import onnxruntime

    return onnxruntime


def available_providers() -> list[str]:
    """The keys of `PROVIDERS` that this onnxruntime was built with."""
    built = runtime().get_available_providers()
    return [provider for provider, names in PROVIDERS.items() if names[0] in built]


def require_provider(provider: str) -> None:
    if provider not in PROVIDERS:
        raise InputError(f"there is no provider {provider!r}; choose from {', '.join(PROVIDERS)}")
    if provider not in available_providers():
        raise InputError(
            f"onnxruntime {runtime().__version__} here has no {provider} provider, only "
            f"{', '.join(available_providers())}; replace it with a GPU build, or use the provider cpu"
        )


def open_session(model: bytes, provider: str = "cpu") -> Any:
    """A single-threaded session: a second thread costs more than these graphs take, and spins when idle."""
    onnxruntime = runtime()
    require_provider(provider)
    if provider != "cpu":
        # From Ampere on (Jetson Orin), float32 products are otherwise rounded to a 10-bit mantissa.
        os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # malloc is quicker, and gives memory back
    options.log_severity_level = 3
    try:
        session = onnxruntime.InferenceSession(model, options, PROVIDERS[provider], enable_fallback=False)
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(
            f"onnxruntime {onnxruntime.__version__} cannot load the model with its {provider} provider: "
            + " ".join(str(error).split())
        ) from error
    # A provider whose libraries are missing is dropped with no more than a line in onnxruntime's log.
    if PROVIDERS[provider][0] not in session.get_providers():
        raise InputError(
            f"onnxruntime's {provider} provider did not start; check that its build matches the CUDA, cuDNN "
            "and TensorRT on this machine, or use the provider cpu"
        )
    session.disable_fallback()  # or a GPU fault would move the model, unannounced, to an untested provider
    return session
