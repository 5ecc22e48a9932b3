"""Link prediction on graphs. The heavy libraries load on first use."""

import random
from importlib import import_module
from typing import Any

from lp_bench.errors import LPBenchError, LPBenchWarning
from lp_bench.host import host_preserved

__version__ = "0.2.0"
__all__ = ["LPBenchError", "LPBenchWarning", "load", "load_model", "report", "train"]
_MODULES = {
    "load": "lp_bench.serving.predictor",
    "train": "lp_bench.api",
    "report": "lp_bench.reports.notebook",
    "load_model": "lp_bench.models.saving",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'lp_bench' has no attribute '{name}'")
    with host_preserved():
        random_state = random.getstate()  # Importing rich draws a number.
        globals()[name] = getattr(import_module(_MODULES[name]), name)
        random.setstate(random_state)
    return globals()[name]
