"""Helpers for the tests of reading a user's graph."""

from pathlib import Path

import pytest

from lp_bench.data.files.edges import load
from lp_bench.data.files.questions import Question


def read(text, name="edges.csv", features=None, **settings):
    """Write `text` to a file and load it. `features` may be the text of a node table."""
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    if isinstance(features, str):
        Path("nodes.csv").write_text(features, encoding="utf-8")
        features = "nodes.csv"
    return load(name, features, **settings)


def links(dataset):
    """Each link's weight. A link is a set of two names, or a pair if there are two kinds."""
    graph = dataset.graph
    weights = [1] * graph.num_edges if graph.weights is None else graph.weights.tolist()
    kind = tuple if graph.space.bipartite else frozenset
    ends = [kind(dataset.names[node] for node in edge) for edge in graph.edges.T.tolist()]
    return dict(zip(ends, weights, strict=True))


def answers(text, name="edges.csv", **settings):
    """The settings of each reading that a file's question offers."""
    with pytest.raises(Question) as stop:
        read(text, name, **settings)
    return [reading.settings for reading in stop.value.readings]


def lines(rows, separator=",", header=None):
    """Rows of cells as the text of a file."""
    body = "".join(separator.join(map(str, row)) + "\n" for row in rows)
    return body if header is None else f"{header}\n{body}"
