"""Each module prints Markdown tables: `python -m benchmarks.NAME`."""

import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

REFERENCES = Path(os.environ.get("SPECTREDGE_REFERENCES", Path(__file__).parents[2] / "shared"))
