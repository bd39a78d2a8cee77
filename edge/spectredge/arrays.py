"""The array type of every signature. Docstrings give the shapes."""

from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]
