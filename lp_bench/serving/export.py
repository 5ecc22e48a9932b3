"""A run's embeddings, and a graph-free model itself, for use without lp_bench."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from lp_bench.data.files.output import write_table
from lp_bench.data.files.tables import SIDES
from lp_bench.errors import require
from lp_bench.models import MLP
from lp_bench.models.protocols import HasEmbeddings
from lp_bench.nn.decoders import sources_and_targets
from lp_bench.serving.predictor import Predictor
from lp_bench.storage.formats import EXPORT
from lp_bench.storage.writing import staged, write_json

EXPORT_FILE = "export.json"
_FILES = (
    "embeddings.npy",
    "source_embeddings.npy",
    "target_embeddings.npy",
    "nodes.csv",
    "model.onnx",
    "encoder.onnx",
    "decoder.onnx",
)
# Format 2 only adds source and target vectors, so an export without them suits readers of format 1.
_ONE_VECTOR_FORMAT = 1


@torch.no_grad()
def write_export(predictor: Predictor, folder: Path) -> list[str]:
    """Write the files, and return their names."""
    model = deepcopy(predictor.model).cpu()
    require(
        isinstance(model, HasEmbeddings),
        "This model has no node embeddings to export: use predict, or train a model such as sgcn.",
    )
    assert isinstance(model, HasEmbeddings)
    _refuse_to_overwrite(folder)
    has_halves = model.tells_direction and getattr(model, "splits_vectors", False)
    content = {
        "format": EXPORT.version if has_halves else _ONE_VECTOR_FORMAT,
        "score_is_inner_product": getattr(model, "scores_by_inner_product", False),
        "nodes": predictor.names.all.tolist(),
    }
    with staged(folder, EXPORT_FILE, own=_FILES) as new:
        embeddings = model.embeddings(predictor.graph).detach()
        if has_halves:
            sources, targets = sources_and_targets(embeddings)
            np.save(new / "source_embeddings.npy", sources.numpy())
            np.save(new / "target_embeddings.npy", targets.numpy())
        else:
            np.save(new / "embeddings.npy", embeddings.numpy())
        write_table(_node_table(predictor), new / "nodes.csv")
        if isinstance(model, MLP):
            from lp_bench.data.files.preparation import RULES
            from lp_bench.serving.onnx_export import write_onnx

            write_onnx(model, new)
            preparation = predictor.dataset.preparation or {"layout": "array"}
            rule = {"rule": RULES[preparation["layout"]], "width": model.shape.num_features}
            content["features"] = rule | preparation
        write_json(new / EXPORT_FILE, content)
        return sorted(path.name for path in new.iterdir())


def _refuse_to_overwrite(folder: Path) -> None:
    """An earlier export may be replaced, but not a user's own file with one of our names."""
    if (folder / EXPORT_FILE).exists():
        return
    for name in _FILES:
        require(
            not (folder / name).exists(),
            f"{folder / name} exists and is not from an export: choose another out=.",
        )


def _node_table(predictor: Predictor) -> pd.DataFrame:
    nodes = pd.DataFrame({"node": predictor.names.all})
    space = predictor.graph.space
    if space.bipartite:
        nodes["side"] = np.repeat(SIDES, [len(side) for side in space.sides])
    return nodes
