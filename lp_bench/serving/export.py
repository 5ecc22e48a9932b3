"""A run's embeddings, and a graph-free model itself, for use without lp_bench."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from lp_bench.data.files.output import write_table
from lp_bench.data.files.tables import SIDES
from lp_bench.errors import require
from lp_bench.models import MLP, EmbeddingModel, UntrainedGNN
from lp_bench.nn.decoders import DotDecoder
from lp_bench.serving.predictor import Predictor
from lp_bench.storage.writing import staged, write_json

EXPORT_FORMAT = 1
EXPORT_FILE = "export.json"
_FILES = ("embeddings.npy", "nodes.csv", "model.onnx", "encoder.onnx", "decoder.onnx")
_RULES = {
    "array": "Feed each node's feature row as it is.",
    "rows": "Input i is the node's value for features[i], or 0.",
    "table": (
        "Concatenate the outputs of `columns` in order. A number, or a date as seconds since 1970 "
        "in UTC, gives (x - mean) / scale with `fill` for a missing x, and then, if `gaps`, 1 for "
        "a missing x and 0 otherwise. A category gives the one-hot vector of its lower-case form "
        "over `categories`. A text is lower-cased and cut into words of two or more word characters; "
        "it gives the count of each of `words` times its `idf`, scaled to unit length."
    ),
}


@torch.no_grad()
def export(predictor: Predictor, folder: Path) -> list[str]:
    """Write the files and return their names."""
    model, graph = deepcopy(predictor.model).cpu(), predictor.graph
    require(
        model.has_embeddings,
        "This model has no node embeddings to export: use predict, or train a model such as sgcn.",
    )
    for name in _FILES:
        require(
            (folder / EXPORT_FILE).exists() or not (folder / name).exists(),
            f"{folder / name} exists and is not from an export: choose another out=.",
        )
    nodes = pd.DataFrame({"node": predictor.names.all})
    if graph.left is not None:
        nodes["side"] = np.where(nodes.index < graph.left, *SIDES)
    inner = isinstance(model, UntrainedGNN) or (
        isinstance(model, EmbeddingModel) and isinstance(model.decoder, DotDecoder)
    )
    content = {
        "format": EXPORT_FORMAT,
        "score_is_inner_product": inner,
        "nodes": predictor.names.all.tolist(),
    }
    with staged(folder, EXPORT_FILE, own=_FILES) as scratch:
        np.save(scratch / "embeddings.npy", model.embeddings(graph).detach().numpy())
        write_table(nodes, scratch / "nodes.csv")
        if isinstance(model, MLP):
            from lp_bench.serving.onnx_export import write_onnx

            write_onnx(model, scratch)
            preparation = predictor.dataset.preparation or {"layout": "array"}
            rule = {"rule": _RULES[preparation["layout"]], "width": graph.shape.num_features}
            content["features"] = rule | preparation
        write_json(scratch / EXPORT_FILE, content)
        return sorted(path.name for path in scratch.iterdir())
