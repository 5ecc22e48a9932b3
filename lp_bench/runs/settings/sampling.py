"""The settings under `sampling`, and what a fanout means for the model's own settings."""

from collections.abc import Collection
from typing import Any

from lp_bench.checks import choice, count
from lp_bench.errors import require
from lp_bench.runs.settings.overrides import key_of

#: A sampled epoch is many steps, where one on the whole graph is a single step.
SAMPLED_PATIENCE = 20
_KEYS = ("fanout", "batch_size", "steps")


def _check_sampling(sampling: Any) -> None:
    """Refuse settings that no sampler could follow."""
    require(
        isinstance(sampling, dict) and set(_KEYS) <= set(sampling),
        "Write the sampler's settings as sampling.KEY=, as in sampling.fanout=[15,10].",
    )
    for key in sampling:
        choice("setting", f"sampling.{key}", [f"sampling.{known}" for known in _KEYS])
    count("sampling.batch_size", sampling["batch_size"])
    count("sampling.steps", sampling["steps"])
    fanout = sampling["fanout"]
    require(
        fanout is None or (isinstance(fanout, list) and fanout and all(map(_is_fanout, fanout))),
        f"sampling.fanout={fanout} is not possible: list how many neighbours each layer takes, "
        "as in sampling.fanout=[15,10], with -1 for all.",
    )


def _is_fanout(value: Any) -> bool:
    return type(value) is int and (value == -1 or 1 <= value < 2**31)


def apply_fanout(config: dict[str, Any], overrides: Collection[str]) -> None:
    """Under a fanout, set the model's layers and patience in `config`, unless the user has."""
    _check_sampling(config["sampling"])
    fanout = config["sampling"]["fanout"]
    model = config["model"].settings
    typed = set(map(key_of, overrides))
    stated = [key for key in model if config.get(key) is not None or f"model.{key}" in typed]
    if fanout is None or "layers" not in model:
        return
    if "patience" in model and "patience" not in stated:
        model["patience"] = SAMPLED_PATIENCE
    if "layers" not in stated:
        model["layers"] = len(fanout)
    require(
        model["layers"] == len(fanout),
        f"sampling.fanout={fanout} does not fit layers={model['layers']}: give one number for "
        f"each layer, or set layers={len(fanout)}.",
    )
