"""`python -m benchmarks [NAME...]` runs the timings, or those named, and renews their tables in the docs.

A printed table replaces the one that has the same header.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

TIMINGS = (
    "prediction",
    "accuracy",
    "training",
    "nonextensive",
    "xrf",
    "rbs",
    "reading",
    "bridge",
    "live",
    "boards",
)
ROOT = Path(__file__).parent.parent
TABLE = re.compile(r"(^\|.*\n)(?:\|.*\n)*", re.MULTILINE)

for name in sys.argv[1:] or TIMINGS:
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    printed = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    print(printed, flush=True)
    tables = {table[1]: table[0] for table in TABLE.finditer(printed)}
    for page in (ROOT / "docs").rglob("*.md"):
        text = page.read_text()
        if any(header in text for header in tables):
            page.write_text(TABLE.sub(lambda old, new=tables: new.get(old[1], old[0]), text))
