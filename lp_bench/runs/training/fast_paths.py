"""A cut in Lightning's fixed cost of a step. `models/fast_paths.py` has the others, and the gain."""

from contextlib import nullcontext
from typing import Any

from pytorch_lightning.profilers import PassThroughProfiler

_NOTHING = nullcontext()


class NoProfiler(PassThroughProfiler):
    """Replaces Lightning's idle profiler, which still makes a generator for every hook."""

    def profile(self, action_name: str) -> Any:
        return _NOTHING
