"""Any file or Python object to a `Listing`."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import torch

from lp_bench.data.files import frames, reading
from lp_bench.data.files.formats import grids, lines, matrices, networks, pajek
from lp_bench.data.files.formats.listing import Listing
from lp_bench.data.files.headers import Clues, with_header
from lp_bench.data.files.opening import ending, existing, is_path, opened
from lp_bench.data.files.settings import Settings
from lp_bench.data.files.text import first_lines
from lp_bench.errors import LPBenchError

_READERS = {
    "graphml": networks.read_graphml,
    "gexf": networks.read_gexf,
    "gml": networks.read_gml,
    "pajek": pajek.read_pajek,
    "mtx": matrices.read_matrix_market,
    "sif": lines.read_sif,
    "adjacency": lines.read_adjacency,
}
_ENDINGS = {
    ".graphml": "graphml",
    ".gexf": "gexf",
    ".gml": "gml",
    ".mtx": "mtx",
    ".sif": "sif",
    ".adjlist": "adjacency",
}
#: How a file of each format begins, whatever it is called.
_OPENINGS = {
    "graphml": rb"\s*(<[?!][^>]*>\s*)*<graphml",
    "gexf": rb"\s*(<[?!][^>]*>\s*)*<gexf",
    "gml": rb"\s*((#|Creator|Version)[^\r\n]*+\s+)*graph\s*\[",
    "pajek": rb"(?i)\s*((%|\*network)[^\r\n]*+\s+)*\*vertices\s+\d",
    "mtx": rb"(?i)%+MatrixMarket",
}
_OPENING_BYTES = 4096


def read_listing(source: Any, settings: Settings) -> Listing:
    if is_path(source):
        return _from_file(existing(source), settings)
    return _from_object(source, settings)


def _from_file(path: Path, settings: Settings) -> Listing:
    reading.refuse_other_formats(path)
    if ending(path) in reading.PARQUET:
        return grids.from_frame(str(path), frames.read_parquet(path), settings)
    if ending(path) in reading.NUMPY:
        return matrices.from_array(str(path), frames.read_matrix(path, "edge_index"), settings)
    name = settings.format or declared_format(path)
    if name in _READERS:
        return _READERS[name](path, settings)
    if name is None and ending(path) not in reading.EXCEL:
        top = first_lines(path, settings.encoding, settings.skip or 0)
        if lines.has_attribute_dicts(top):
            return lines.read_attribute_dicts(path, settings)
        if lines.lists_neighbours(top, settings):
            return lines.read_adjacency(path, settings)
    return _from_cells(path, settings)


def declared_format(path: Path) -> str | None:
    """The format of graphs that a file's first bytes or its ending name, if any."""
    with opened(path, "rb") as file:
        opening = file.read(_OPENING_BYTES).removeprefix(b"\xef\xbb\xbf")
    for name, pattern in _OPENINGS.items():
        if re.match(pattern, opening):
            return name
    return _ENDINGS.get(ending(path))


def _from_cells(path: Path, settings: Settings) -> Listing:
    """Delimited text or a sheet, which holds either a matrix or a list of links."""
    cells = reading.read_cells(
        path,
        separator=settings.separator,
        encoding=settings.encoding,
        skip=settings.skip,
        sheet=settings.sheet,
    )
    found = None if settings.header else lines.declared_layout(cells)
    found = found or grids.read_grid(cells, settings)
    if found is not None:
        return found
    titles = (settings.source, settings.target, settings.weight, settings.time)
    table = with_header(cells, Clues(settings.header, "header", titles))
    if settings.header is None:
        lines.ask_about_size_line(table)
    # SNAP's files say this in a comment. Their other comment, "Directed graph", decides nothing.
    is_undirected = any(re.match(r"#\s*Undirected graph", comment) for comment in table.comments)
    return Listing(table, directed=False if is_undirected else None)


def _from_object(source: Any, settings: Settings) -> Listing:
    if frames.is_frame(source):
        return grids.from_frame("the DataFrame", frames.as_pandas(source), settings)
    if hasattr(source, "is_multigraph"):
        return networks.from_networkx("the networkx graph", source, settings)
    if isinstance(source, torch.Tensor) and source.layout == torch.strided:
        source = source.numpy(force=True)
    if isinstance(source, np.ndarray) or scipy.sparse.issparse(source):
        return matrices.from_array("the array", source, settings)
    if isinstance(source, dict) and all(isinstance(v, list | set | tuple) for v in source.values()):
        raise LPBenchError(
            "A dict may hold columns or neighbours: pass pandas.DataFrame(it) or networkx.Graph(it)."
        )
    if isinstance(source, Iterable) and not isinstance(source, torch.Tensor | bytes | dict):
        rows = list(source)
        if settings.format == "matrix" or matrices.is_square(rows):
            return matrices.from_array(
                "the list", np.array(rows), replace(settings, format="matrix")
            )
        return Listing(frames.from_rows("the list", rows))
    raise LPBenchError(
        f"The type {type(source).__name__} holds no graph: pass a path, a DataFrame, a networkx "
        "graph, a SciPy matrix, an array, a list of pairs or a homogeneous PyG Data."
    )
