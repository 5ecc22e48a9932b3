"""A model on disk: safetensors weights, with its class name and settings as JSON in the header."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from lp_bench.errors import LPBenchError, LPBenchWarning, require
from lp_bench.graph import Shape
from lp_bench.host import own_random_state
from lp_bench.models.base import LinkPredictor, Settings
from lp_bench.models.migrations import STEPS, StoredModel
from lp_bench.storage.arrays import Header
from lp_bench.storage.code import changed_plugins, plugin_digests
from lp_bench.storage.formats import MODEL
from lp_bench.storage.tensors import Tensors, load_tensors, save_tensors


def pack(
    model: LinkPredictor, settings: Settings, plugins: Sequence[str] = ()
) -> tuple[Tensors, Header]:
    """All that makes the model again.

    `settings` are the constructor's arguments besides the shape. `plugins` names modules that its
    scores depend on besides that of its class.
    """
    header = {
        "format": MODEL.version,
        "class": model.saved_name(),
        "shape": model.shape,
        "settings": settings | model.saved_settings(),
        "plugins": plugin_digests([type(model).__module__, *plugins]),
    }
    return dict(model.state_dict()), header


def unpack(tensors: Tensors, header: Header) -> LinkPredictor:
    """The model that `pack` gave these for, in this or an earlier release, in evaluation mode."""
    # A file may name only a class that is already imported, so it cannot make code run.
    name = header["class"]
    require(
        name in LinkPredictor.subclasses,
        f"The model's class {name} is not part of lp_bench: import its module first "
        "(on the command line, add plugin=MODULE).",
    )
    stored = StoredModel(LinkPredictor.subclasses[name], tensors, header["settings"])
    stored = MODEL.migrated(stored, header["format"], STEPS)
    with own_random_state():  # The constructor draws weights.
        model = stored.cls(Shape(*header["shape"]), **stored.settings)
    model.load_state_dict(stored.tensors)
    return model.eval()


def save_model(
    path: Path, model: LinkPredictor, settings: Settings, plugins: Sequence[str] = ()
) -> None:
    """Write what `pack` gives."""
    save_tensors(path, *pack(model, settings, plugins), MODEL)


def load_model(path: str | Path) -> LinkPredictor:
    """Open a `model.safetensors`. It warns if the user's own code has changed since training."""
    tensors, header = load_tensors(Path(path), MODEL)
    changed = ", ".join(changed_plugins(header.get("plugins", {})))
    change = f"The code of {changed} has changed since {path} was trained"
    try:
        model = unpack(tensors, header)
    except (KeyError, TypeError, RuntimeError) as error:
        require(not changed, f"{change}, and the weights no longer fit: restore it or train again.")
        raise LPBenchError(f"{path} does not hold a model: restore it or train again.") from error
    if changed:
        advice = "so its scores may differ from the tested ones: restore that code or train again."
        warnings.warn(f"{change}, {advice}", LPBenchWarning, stacklevel=2)
    return model
