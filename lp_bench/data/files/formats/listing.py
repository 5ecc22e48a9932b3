"""What every format is turned into: a table of links, and what the format declares about them."""

from dataclasses import dataclass

import pandas as pd

from lp_bench.data.files.tables import Table
from lp_bench.errors import require

#: A file may declare this many nodes that it neither lists nor links.
MAX_UNLISTED_NODES = 2**21


@dataclass
class Listing:
    """A field that is None is not declared, and is worked out from the table."""

    table: Table
    #: The columns of the source and the target.
    ends: tuple[int, int] | None = None
    bipartite: bool | None = None
    directed: bool | None = None
    #: The nodes that may be sources and those that may be targets, with or without links.
    nodes: tuple[pd.Index, pd.Index] | None = None
    #: A node table whose first column holds the names.
    attributes: Table | None = None


def check_declared_nodes(label: str, node_count: int, link_count: int) -> None:
    require(
        node_count <= 2 * link_count + MAX_UNLISTED_NODES,
        f"{label} declares {node_count:,} nodes for {link_count:,} entries, and the limit is "
        f"{MAX_UNLISTED_NODES:,} nodes without one: correct its size.",
    )
