"""Run a page of the manual as its reader would: its sh and python blocks, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in (ROOT / "docs").rglob("*.md"))]
QUICK_PAGES = ["README.md", "docs/nir.md", "docs/pipeline.md"]


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def follow(page, folder):
    """The Python blocks are one program, and start the shell for the others."""
    program = "\n".join(
        code
        if language == "python"
        else f"__import__('subprocess').run(['bash', '-euo', 'pipefail', '-c', {code!r}], check=True)"
        for language, code in examples(page)
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with (folder / "output.log").open("w+") as output:
        done = subprocess.run(
            [sys.executable, "-c", program],
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdout=output,
            stderr=output,
        )
        output.seek(0)
        return done.returncode, output.read()
