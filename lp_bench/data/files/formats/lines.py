"""Text formats with a layout of their own: adjacency lists, SIF, KONECT, MovieLens, networkx."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from lp_bench.data.files import frames, words
from lp_bench.data.files.formats.listing import Listing
from lp_bench.data.files.headers import refuse_misfits
from lp_bench.data.files.naming import TEXT, are_whole_numbers, positions, shared
from lp_bench.data.files.opening import numbered_lines
from lp_bench.data.files.questions import Reading
from lp_bench.data.files.settings import Settings
from lp_bench.data.files.tables import Table
from lp_bench.data.files.text import COMMENT, candidates, cells_of
from lp_bench.errors import LPBenchError, require

#: A list of neighbours has lines of many lengths, and no length is much commoner than this.
_COMMONEST_LENGTH = 0.8
_FEWEST_COUNTED = 20
_NUMBERS_ONLY = re.compile(r"[\d\s,;:\[\]]+")
_ATTRIBUTE_DICT = re.compile(r"[^{]*[^{\s,;][\s,;]\{('.*)?\}")
_KONECT = re.compile(r"%\s*(sym|asym|bip)\b")


def declared_layout(cells: Table) -> Listing | None:
    """KONECT states its kind of graph in the first line, and MovieLens has a separator of its own."""
    konect = _KONECT.match(cells.comments[0]) if cells.comments else None
    if konect and len(cells) and 2 <= cells.width <= 4:
        cells.header = ["source", "target", "weight", "time"][: cells.width]
        cells.notes.append(f"KONECT, {konect[1]}")
        listing = Listing(cells, (0, 1), konect[1] == "bip", directed=konect[1] == "asym")
    elif cells.separator == "colons" and cells.width == 4 and cells.frame.iloc[0, 3].isdecimal():
        cells.header = ["user", "item", "rating", "timestamp"]
        cells.notes.append("MovieLens")
        listing = Listing(cells, (0, 1), bipartite=True)
    else:
        return None
    refuse_misfits(cells)
    return listing


def ask_about_size_line(table: Table) -> None:
    """Many lists begin with their numbers of nodes and of links, which look like one more link."""
    first = table.frame.iloc[0].tolist()
    ends_in_count = first[-1] == str(len(table) - 1) and len(table) > _FEWEST_COUNTED
    if table.header or not ends_in_count or not all(cell.isdecimal() for cell in first):
        return
    line = int(table.frame.index[0])
    table.ask(
        f"{table.label}, {table.unit} {line} ends in the number of rows below it",
        [
            Reading("it gives the size of the graph", {"skip": line}),
            Reading("it is a link like the other rows", {"header": False}),
        ],
    )


def _data_lines(path: Path, settings: Settings) -> dict[int, str]:
    found = numbered_lines(path, settings.encoding, settings.skip or 0)
    return {number: line for number, line in found if not _is_comment(line)}


def _is_comment(line: str) -> bool:
    return line.startswith(("#", "%")) or bool(COMMENT.match(line))


def has_attribute_dicts(top: list[str]) -> bool:
    """Whether lines look like `0 3 {'weight': 4}`, which networkx writes by default."""
    lines = [line.strip() for line in top if line.strip() and not _is_comment(line)]
    return bool(lines) and all(map(_ATTRIBUTE_DICT.fullmatch, lines[1:2] or lines))


def read_attribute_dicts(path: Path, settings: Settings) -> Listing:
    """networkx's own edge list. It reads each dict as a literal, and never runs it."""
    import networkx

    links = []
    lines = _data_lines(path, settings)
    graph = networkx.MultiDiGraph()
    for number, line in lines.items():
        ends, brace, attributes = line.partition("{")
        names = ends[:-1].split(ends[-1]) if ends and brace else []
        # NumPy's numbers are written as np.float64(0.5), which is no literal.
        attributes = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", attributes)
        try:
            networkx.parse_edgelist([f"u v {brace}{attributes}"], None, create_using=graph)
            source, target = names
        except (TypeError, ValueError) as error:
            raise LPBenchError(
                f"{path}, line {number}: this is not two names and a dict of plain values. "
                "Mend the line, or save the graph as GraphML."
            ) from error
        links.append((source, target, graph["u"]["v"][0]))
    table = frames.from_attributes(str(path), links)
    table.frame.index = pd.Index(list(lines))
    table.unit = "line"
    table.notes.append("a networkx edge list")
    return Listing(table, ends=(0, 1))


def _splitter(lines: list[str], settings: Settings) -> Callable[[str], list[str]]:
    """What cuts a line of a node and its neighbours into names."""
    if settings.separator is None and all(map(_NUMBERS_ONLY.fullmatch, lines[1:])):
        return re.compile(r"[^\s,;:\[\]]+").findall
    separators = candidates(settings.separator, spaces=True, prefix="dataset.")
    splitting = (
        s for s in separators if sum(len(cells_of(x, s)) > 1 for x in lines) > len(lines) / 4
    )
    separator = next(splitting, separators[-1])

    def split(line: str) -> list[str]:
        node, *neighbours = cells_of(line, separator)
        return [node.removesuffix(":"), *filter(None, neighbours)]

    def split_cell(line: str) -> list[str]:
        """For a second column that holds all the neighbours, as `b,c` or `['b', 'c']`."""
        node, *cells = split(line)
        names = (name.strip(" '[]") for cell in cells for name in re.split("[,;|]", cell))
        return [node, *filter(None, names)]

    return split_cell if all(len(split(line)) <= 2 for line in lines) else split


def lists_neighbours(top: list[str], settings: Settings) -> bool:
    """Whether each line holds another node, followed by any number of its neighbours."""
    lines = [line.strip() for line in top if line.strip() and not _is_comment(line)]
    if settings.source is not None or settings.target is not None or not lines:
        return False
    rows = [row for row in map(_splitter(lines, settings), lines) if row]
    nodes = {row[0] for row in rows}
    lengths = Counter(map(len, rows))
    if (
        len(lengths) < 3
        or len(nodes) < len(rows)
        or sum(map(words.is_header_word, rows[0][1:])) > 1
    ):
        return False
    neighbours = [name for row in rows[1:] for name in row[1:]]
    are_names = all(re.search(r"\d$", name) and "." not in name for name in neighbours)
    are_nodes = sum(name in nodes for name in neighbours) > len(neighbours) / 2
    return max(lengths.values()) <= _COMMONEST_LENGTH * len(rows) and (are_names or are_nodes)


def read_adjacency(path: Path, settings: Settings) -> Listing:
    """Lines of a node and its neighbours. A node without any is kept."""
    lines = _data_lines(path, settings)
    split = _splitter(list(lines.values())[:500], settings)
    rows = {number: names for number, line in lines.items() if (names := split(line))}
    require(rows, f"{path} has no rows.")
    first = min(rows)
    has_header = settings.header
    if has_header is None:
        below = {name for number, row in rows.items() if number != first for name in row}
        has_header = words.may_be_header_word(rows[first][0]) and below.isdisjoint(rows[first])
    if has_header:
        del rows[first]
    links = [(number, row[0], neighbour) for number, row in rows.items() for neighbour in row[1:]]
    table = _table(path, links, ["source", "target"], "an adjacency list")
    nodes = pd.Index([row[0] for row in rows.values()], dtype=TEXT).unique()
    bipartite = settings.bipartite
    if bipartite is None:
        bipartite = _lists_another_kind(table, nodes)
    return Listing(table, (0, 1), bipartite, nodes=(nodes, nodes[:0]))


def _lists_another_kind(table: Table, nodes: pd.Index) -> bool:
    """Whether the neighbours are of another kind than the nodes, as a user's items are."""
    neighbours = table.distinct(1)
    if shared(neighbours, nodes).empty:
        return True
    if not are_whole_numbers(neighbours):
        return False
    # An undirected graph lists each link under both of its nodes, or only under the earlier one.
    own_line = positions(table.text(0), nodes)
    their_line = positions(table.text(1), nodes)
    links = set(zip(own_line.tolist(), their_line.tolist(), strict=True))
    under_both = all((v, u) in links for u, v in links)
    if under_both or ((their_line >= own_line) | (their_line < 0)).all():
        return False
    table.ask(
        f"In {table.label}, the nodes and their neighbours share numbers",
        [
            Reading("they are two kinds of node, like users and items", {"bipartite": True}),
            Reading("a number means the same node everywhere", {"bipartite": False}),
        ],
    )


def read_sif(path: Path, settings: Settings) -> Listing:
    """Cytoscape's lines of a source, a relation and its targets. A name alone is a node."""
    lines = _data_lines(path, settings)
    separator = "tab" if any("\t" in line for line in lines.values()) else "space"
    links = []
    alone = []
    for number, line in lines.items():
        source, *rest = cells_of(line, separator)
        if len(rest) == 1:
            raise LPBenchError(f"{path}, line {number}: a relation has no target. Add one.")
        if not rest:
            alone.append(source)
        links += [(number, source, rest[0], target) for target in rest[1:]]
    table = _table(path, links, ["source", "relation", "target"], "SIF")
    nodes = pd.Index(alone, dtype=TEXT)
    return Listing(table, (0, 2), bipartite=False if alone else None, nodes=(nodes, nodes[:0]))


def _table(path: Path, links: list[tuple], header: list[str], note: str) -> Table:
    """Each link begins with the number of its line."""
    require(links, f"{path} has no links.")
    lines, *columns = zip(*links, strict=True)
    cells = {i: pd.array(column, dtype=TEXT) for i, column in enumerate(columns)}
    return Table(str(path), pd.DataFrame(cells, list(lines)), header, "line", [note])
