"""LightGBM, loaded so that it is safe beside PyTorch. Import it from here."""

import sys

from dsa_core.support.errors import first_line

try:
    import lightgbm
except OSError as error:
    raise OSError(
        "LightGBM cannot be loaded. It needs OpenMP: run brew install libomp on macOS, or install "
        f"libgomp on Linux. The system said: {first_line(error)}"
    ) from error

if sys.platform == "darwin":
    # Its threads crash a process that has also loaded PyTorch's copy of OpenMP. No parameter
    # limits those that read and write a model's text, so the limit is set through the C interface.
    lightgbm.basic._LIB.LGBM_SetMaxThreads(1)

__all__ = ["lightgbm"]
