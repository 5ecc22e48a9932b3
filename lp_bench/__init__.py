"""Link prediction on graphs. The heavy libraries load on first use."""

from importlib import import_module
from typing import Any

from lp_bench.errors import LPBenchError
from lp_bench.startup import fast_imports

__version__ = "0.1.0"
__all__ = ["LPBenchError", "load", "load_model", "train"]
_HOMES = {
    "load": "lp_bench.serving.predictor",
    "train": "lp_bench.runs.api",
    "load_model": "lp_bench.models.saving",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lp_bench' has no attribute '{name}'")
    with fast_imports():
        return getattr(import_module(_HOMES[name]), name)
