"""networkx graphs, and the files that networkx reads: GraphML, GEXF and GML."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lp_bench.data.files import frames, words
from lp_bench.data.files.formats.listing import Listing
from lp_bench.data.files.markup import MAX_DEPTH, check_xml
from lp_bench.data.files.naming import TEXT
from lp_bench.data.files.opening import MAX_DOCUMENT_BYTES, read_bytes, text_blocks
from lp_bench.data.files.settings import Settings
from lp_bench.data.files.tables import Table, listed
from lp_bench.errors import LPBenchError, require

_NAME_ATTRIBUTES = ("label", "Label", "name", "Name")
_EDGE_KEYS = ("id", "networkx_key")
#: A drawing and these statistics are computed from all links, so they would give away the test set.
_DRAWING = ({"x", "y"}, {"x", "y", "z"}, {"r", "g", "b", "size"}, {"pos"})
_FROM_LINKS = re.compile(
    r"(weighted)?(in|out)?degree|pageranks?|modularityclass|.*(centrality|betweenness|closeness)|"
    r"clustering|eccentricity|triangles|componentnumber"
)


def read_graphml(path: Path, settings: Settings) -> Listing:
    """An attribute that an element lacks takes the default that the file declares."""
    import networkx

    content = read_bytes(path, MAX_DOCUMENT_BYTES)
    check_xml(path, content)
    with frames.damage_explained(path, "GraphML", "export it again"):
        graph = networkx.read_graphml(io.BytesIO(content), force_multigraph=True)
    for *_, attributes in graph.edges(data=True):
        attributes.update(graph.graph.get("edge_default", {}) | attributes)
    for _, attributes in graph.nodes(data=True):
        attributes.update(graph.graph.get("node_default", {}) | attributes)
    return _from_file(path, "GraphML", graph, settings)


def read_gexf(path: Path, settings: Settings) -> Listing:
    import networkx

    content = read_bytes(path, MAX_DOCUMENT_BYTES)
    check_xml(path, content)
    with frames.damage_explained(path, "GEXF", "export it again"):
        graph = networkx.read_gexf(io.BytesIO(content))
    return _from_file(path, "GEXF", graph, settings)


def read_gml(path: Path, settings: Settings) -> Listing:
    """The nesting is checked first, as networkx's parser is recursive."""
    import networkx

    text = "".join(text_blocks(path, settings.encoding, limit=MAX_DOCUMENT_BYTES))
    depth = 0
    for token in re.finditer(r'"[^"]*"|\[|\]', text):
        depth += {"[": 1, "]": -1}.get(token[0], 0)
        if depth > MAX_DEPTH:
            raise LPBenchError(f"{path} is nested over {MAX_DEPTH} deep, the limit: flatten it.")
    # networkx refuses a repeated link unless the file says that it has some.
    text = re.sub(r"(?m)^[ \t]*graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    with frames.damage_explained(path, "GML", "export it again"):
        graph = networkx.parse_gml(text, label=None)
    for *_, attributes in graph.edges(data=True):
        if "value" in attributes:  # GML's older word for a weight.
            attributes.setdefault("weight", attributes.pop("value"))
    return _from_file(path, "GML", graph, settings)


def _from_file(path: Path, kind: str, graph: Any, settings: Settings) -> Listing:
    """A file's labels name its nodes, if each node has its own. Otherwise their ids do."""
    import networkx

    note = f"{kind}, with ids as names"
    for attribute in _NAME_ATTRIBUTES:
        labels = {node: str(label).strip() for node, label in graph.nodes(attribute, "")}
        if all(labels.values()) and len(set(labels.values())) == len(graph):
            for _, attributes in graph.nodes(data=True):
                del attributes[attribute]
            graph = networkx.relabel_nodes(graph, labels)
            note = f"{kind}, with each node's {attribute} as its name"
            break
    listing = from_networkx(str(path), graph, settings)
    listing.table.notes.insert(0, note)
    return listing


def from_networkx(label: str, graph: Any, settings: Settings) -> Listing:
    """Link attributes become columns, and node attributes become a node table."""
    require(graph.number_of_edges(), f"{label} has no links.")
    spelled = pd.Series([str(node) for node in graph], dtype=TEXT)
    every_node = Table(label, pd.DataFrame({0: spelled.array}, spelled.index + 1), ["name"], "node")
    names = pd.Index(every_node.text(0))
    every_node.refuse(names.duplicated(), 0, "is that of two nodes: give each its own")
    name_of = dict(zip(graph, names.tolist(), strict=True))
    mark, sources = _marked_sources(label, graph, settings)
    links = []
    for u, v, attributes in graph.edges(data=True):
        if sources is not None and u not in sources:
            u, v = v, u
        links.append((name_of[u], name_of[v], _plain(attributes, without=_EDGE_KEYS)))
    nodes = (names, names)
    if sources is not None:
        is_source = pd.array([node in sources for node in graph]).to_numpy(bool)
        nodes = (names[is_source], names[~is_source])
    table = frames.from_attributes(label, links)
    attributes = _node_table(label, graph, names, mark, table.notes)
    return Listing(table, (0, 1), sources is not None, graph.is_directed(), nodes, attributes)


def _marked_sources(label: str, graph: Any, settings: Settings) -> tuple[str, set[Any] | None]:
    """The attribute that marks the sides of a bipartite graph, and the nodes of its first side.

    networkx calls that attribute `bipartite`, and igraph calls it `type`.
    """
    if settings.bipartite is False:
        return "", None
    for attribute in ("bipartite", "type"):
        side_of = {node: str(side) for node, side in graph.nodes(attribute)}
        sides = sorted(set(side_of.values()))
        if len(sides) == 2 and all(side_of[u] != side_of[v] for u, v in graph.edges()):
            return attribute, {node for node, side in side_of.items() if side == sides[0]}
    if not settings.bipartite:
        return "", None
    sources = {u for u, _ in graph.edges()}
    require(
        not any(v in sources for _, v in graph.edges()),
        f"{label} does not say which side each node is on: give every node the attribute "
        "bipartite, 0 or 1, or leave out dataset.bipartite.",
    )
    return "", sources


def _plain(attributes: dict[Any, Any], without: tuple[str, ...]) -> dict[Any, Any]:
    """Nested attributes, such as `viz` and `graphics`, only say how to draw."""
    return {
        key: value
        for key, value in attributes.items()
        if key not in without and not isinstance(value, dict)
    }


def _node_table(
    label: str, graph: Any, names: pd.Index, mark: str, notes: list[str]
) -> Table | None:
    frame = pd.DataFrame(
        [_plain(found, without=(mark, "id")) for _, found in graph.nodes(data=True)]
    )
    left_out = {key for key in frame if _FROM_LINKS.fullmatch(words.stem(key))}
    vectors = {key for key in frame if isinstance(frame[key].iloc[0], list | np.ndarray)}
    for keys in _DRAWING:
        if keys <= set(frame) and (
            keys == {"pos"} or keys.isdisjoint(vectors)
        ):  # PyG's x is a vector.
            left_out |= keys
    if left_out:
        notes.append(
            f"node attributes left out, as they follow from the links: {listed(sorted(left_out))}"
        )
    frame = frame.drop(columns=list(left_out))
    if frame.empty:
        return None
    frame.insert(0, "node", names.array, allow_duplicates=True)
    table = frames.from_frame(f"the node attributes of {label}", frame)
    table.unit = "node"
    return table
