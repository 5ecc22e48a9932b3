"""`dataset=file`: the user's links, and optionally node features, to a dataset."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pyarrow as pa

from lp_bench.data.dataset import Dataset, from_pyg
from lp_bench.data.files.assembly import assemble
from lp_bench.data.files.formats import read_listing
from lp_bench.data.files.held_out import with_files
from lp_bench.data.files.links import read_links
from lp_bench.data.files.naming import Coded
from lp_bench.data.files.questions import Question, completed
from lp_bench.data.files.settings import ColumnName, Settings
from lp_bench.errors import require
from lp_bench.graph.on_disk import on_disk_if_huge


def load(
    edges: Any,
    features: Any = None,
    *,
    format: str | None = None,
    source: ColumnName | None = None,
    target: ColumnName | None = None,
    weight: ColumnName | bool | None = None,
    time: ColumnName | bool | None = None,
    where: str | list[str] | None = None,
    bipartite: bool | None = None,
    directed: bool | None = None,
    layout: str | None = None,
    node: ColumnName | None = None,
    columns: dict[Any, str] | None = None,
    side: str | None = None,
    header: bool | None = None,
    features_header: bool | None = None,
    sheet: str | int | None = None,
    features_sheet: str | int | None = None,
    separator: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
) -> Dataset:
    """Read a graph, or raise a `Question` with the settings for each way to read it.

    `edges` is a path, a frame of pandas or Polars, a networkx graph, a SciPy matrix, an array, a
    list of pairs or a PyG `Data`. `features` is a path, a frame or a matrix.
    `conf/dataset/file.yaml` explains the settings.
    """
    stated = {name: value for name, value in locals().items() if name not in ("edges", "features")}
    settings = Settings(**stated)
    if _is_pyg_data(edges):
        require(
            features is None, "features= goes with an edge list. A PyG Data holds its own in x."
        )
        for name, value in asdict(replace(settings, directed=None)).items():
            require(value in (None, {}), f"dataset.{name} is for edge lists, not for a PyG Data.")
        return from_pyg(edges, directed)

    def attempt(answers: dict[str, Any]) -> str:
        return _size(_read(edges, features, replace(settings, **answers)))

    if hasattr(edges, "__next__"):  # It may have to be read more than once.
        edges = list(edges)
    try:
        return _read(edges, features, settings)
    except Question as question:
        raise completed(question, attempt) from None


def _is_pyg_data(edges: Any) -> bool:
    return hasattr(type(edges), "edge_attrs")


def _read(edges: Any, features: Any, settings: Settings) -> Dataset:
    links = read_links(read_listing(edges, settings), settings)
    links = replace(links, sources=_lasting(links.sources), targets=_lasting(links.targets))
    pa.default_memory_pool().release_unused()  # The table is gone, and the graph needs its room.
    dataset, sides = assemble(links, features, settings)
    pa.default_memory_pool().release_unused()
    return replace(dataset, with_files=partial(with_files, links, features, settings, sides))


def _lasting(ends: Coded) -> Coded:
    """The dataset keeps the rows, in case further files add nodes."""
    return Coded(on_disk_if_huge(ends.codes, len(ends.codes)), ends.names)


def _size(dataset: Dataset) -> str:
    nodes = " + ".join(f"{len(side):,}" for side in dataset.graph.space.sides)
    return f"{nodes} nodes, {dataset.graph.num_edges:,} links"
