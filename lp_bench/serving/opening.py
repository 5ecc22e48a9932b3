"""A run folder's model and graph, checked to belong together."""

from dataclasses import replace

from lp_bench.data.dataset import Dataset
from lp_bench.data.layout import Layout
from lp_bench.data.saving import load_dataset
from lp_bench.errors import require
from lp_bench.models import LinkPredictor
from lp_bench.models.saving import load_model
from lp_bench.runs.output.result import Result
from lp_bench.storage.arrays import read_arrays
from lp_bench.storage.formats import MODEL

# Under these protocols, training sees every node of the saved graph.
_ON_ALL_NODES = ("random", "heart", "ogb", "temporal")
_PLAIN_LOADERS = (
    *("lp_bench.data.files.edges.load", "lp_bench.data.bundled.load"),
    *("lp_bench.data.sources.npz", "lp_bench.data.sources.mat", "lp_bench.data.sources.pyg"),
)


def open_run(result: Result) -> tuple[LinkPredictor, Dataset]:
    """The model to deploy, and the graph with all known edges."""
    model = load_model(result.model_path)
    dataset = load_dataset(result.graph_path)
    if result["files"] is None:
        _check_without_checksums(result, model, dataset)
        dataset = replace(dataset, layout=Layout.from_settings(result["config"]["dataset"]))
    return model, dataset


def _check_without_checksums(result: Result, model: LinkPredictor, dataset: Dataset) -> None:
    """A result of format 1 does not list its files, so compare what it does record with them."""
    advice = f"belongs to another run than {result.path}: restore it or train again."
    graph = dataset.graph
    # Times, a published split, and features that were fitted again all change the recorded hash.
    source = result["config"]["dataset"]
    is_plain = source.get("time") is None and source["_target_"] in _PLAIN_LOADERS
    hash_is_comparable = is_plain and result["split"] == "random"
    require(
        not hash_is_comparable or graph.fingerprint == result["graph"],
        f"{result.graph_path} {advice}",
    )
    _, header = read_arrays(result.model_path, MODEL)
    settings = {key: value for key, value in result["config"]["model"].items() if key != "_target_"}
    require(header["settings"] == settings, f"{result.model_path} {advice}")
    trained_on = model.shape
    if result["split"] not in _ON_ALL_NODES:
        trained_on = trained_on._replace(num_nodes=graph.num_nodes)
    require(trained_on == graph.shape, f"{result.model_path} or {result.graph_path} {advice}")
