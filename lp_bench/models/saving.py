"""A model on disk: safetensors weights, with its class name and settings as JSON in the header."""

from pathlib import Path
from typing import Any

from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Shape
from lp_bench.models.base import LinkPredictor
from lp_bench.storage.tensors import Tensors, load_tensors, save_tensors


def pack(model: LinkPredictor, settings: dict[str, Any]) -> tuple[Tensors, dict[str, Any]]:
    """`settings` are the constructor's arguments besides the shape."""
    header = {"class": model.saved_name(), "shape": model.shape, "settings": settings}
    return dict(model.state_dict()), header


def unpack(tensors: Tensors, header: dict[str, Any]) -> LinkPredictor:
    # A file may name only a class that is already imported, so it cannot make code run.
    name = header["class"]
    require(
        name in LinkPredictor.subclasses,
        f"The model's class {name} is not part of lp_bench: import its module first "
        "(on the command line, add plugin=MODULE).",
    )
    model = LinkPredictor.subclasses[name](Shape(*header["shape"]), **header["settings"])
    model.load_state_dict(tensors)
    return model.eval()


def save_model(path: Path, model: LinkPredictor, settings: dict[str, Any]) -> None:
    save_tensors(path, *pack(model, settings))


def load_model(path: str | Path) -> LinkPredictor:
    try:
        return unpack(*load_tensors(Path(path)))
    except (KeyError, TypeError, RuntimeError) as error:
        raise LPBenchError(f"{path} does not hold a model: restore it or train again.") from error
