"""Model files of older formats, brought up to date."""

from typing import Any, NamedTuple

from lp_bench.models.base import LinkPredictor, Settings
from lp_bench.signatures import setting_parameters
from lp_bench.storage.tensors import Tensors


class StoredModel(NamedTuple):
    """A model's class, its weights, and its constructor's arguments besides the shape."""

    cls: type[LinkPredictor]
    tensors: Tensors
    settings: Settings


# A file of format 1 holds only the settings that its YAML gave. These were the others' values.
_FORMAT_1_DEFAULTS: dict[str, Settings] = {
    "GNN": {"layer": "gcn", "layers": 1, "activation": "elu", "linear": True},
    "SimplifiedGNN": {"operator": "gcn", "layers": 1},
    "UntrainedGNN": {"operator": "gcn", "layers": 2, "normalize": "l2"},
    "Node2Vec": {"walks": 40, "length": 12, "window": 5},
    "MLP": {"layers": 2},
    "LogitKD": {"weight": 1.0},
    "ReprKD": {"weight": 1.0},
    "LLP": {"alpha": 1.0, "beta": 1.0, "gamma": 1.0, "delta": 0.1, "temperature": 1.0}
    | {"walks": 3, "hops": 2, "rate": 3, "without": []}
    | {"match": "probabilities", "anchors": None},
    "NCN": {"hidden": 256, "layers": 1, "layer": "gcn", "operator": None, "output_layers": 1}
    | {"decoder_lr": None, "batch_size": None},
    "CommonNeighbours": {"weighting": "cn"},
    "Katz": {"beta": 0.005, "length": None},
    "PageRank": {"restart": 0.15, "tolerance": 1e-4},
    "SimRank": {"decay": 0.8, "samples": 256},
}


def from_format_1(stored: StoredModel) -> StoredModel:
    """Fill in the defaults, drop settings that the model never read, and let its class do more."""
    cls = stored.cls
    settings: dict[str, Any] = {}
    for ancestor in reversed(cls.__mro__):
        if ancestor.__module__.startswith("lp_bench."):
            settings |= _FORMAT_1_DEFAULTS.get(ancestor.__name__, {})
    tensors, settings = cls.upgrade(stored.tensors, settings | stored.settings, 1)
    read = setting_parameters(cls)
    return StoredModel(cls, tensors, {name: settings[name] for name in settings if name in read})


STEPS = [from_format_1]
