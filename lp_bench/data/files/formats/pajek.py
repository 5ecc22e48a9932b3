"""Pajek's .net files.

networkx is not used here, as it takes a list of neighbours for a weighted link and cannot read
two-mode networks.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lp_bench.data.files.formats.listing import Listing, check_declared_nodes
from lp_bench.data.files.naming import TEXT, numbered
from lp_bench.data.files.opening import numbered_lines
from lp_bench.data.files.settings import Settings
from lp_bench.data.files.tables import Table
from lp_bench.errors import LPBenchError, require

_SECTIONS = ("*network", "*vertices", "*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")
_WORD = re.compile(r'"([^"]*)"|(\S+)')


def read_pajek(path: Path, settings: Settings) -> Listing:
    """A one-mode or two-mode network, with links in any of Pajek's sections."""
    network = _Network()
    for number, line in numbered_lines(path, settings.encoding):
        if not line.startswith("%"):
            try:
                network.read(number, [quoted or bare for quoted, bare in _WORD.findall(line)])
            except ValueError as error:
                raise LPBenchError(f"{path}, line {number}: {error}.") from error
    require(network.links, f"{path} has no links: list them under *Edges or *Arcs.")
    check_declared_nodes(str(path), network.size, len(network.links) + len(network.labels))
    names = pd.Index([network.labels.get(i, str(i + 1)) for i in range(network.size)], dtype=TEXT)
    sides = (
        (names[: network.first_mode], names[network.first_mode :]) if network.first_mode else None
    )
    note = "Pajek, with labels as names"
    if not all(side.is_unique for side in sides or [names]):
        names = numbered(network.size, first=1)
        sides = sides and (names[: network.first_mode], names[network.first_mode :])
        note = "Pajek, with numbers as names, as some labels are repeated"
    directed = network.declared_direction()
    links = network.links
    if directed and sides is None and settings.directed is not False:
        links = links + network.reversed_edges
    lines, sources, targets, weights, relations = map(list, zip(*links, strict=True))
    columns = [names.take(sources).array, names.take(targets).array, weights, relations]
    header = ["source", "target", "weight", "relation"]
    if not any(relations):
        del columns[-1], header[-1]
    table = Table(str(path), pd.DataFrame(dict(enumerate(columns)), lines), header, "line", [note])
    return Listing(table, (0, 1), sides is not None, directed, sides or (names, names))


class _Network:
    """What the lines so far have said. Vertices are numbered from 0 here, and from 1 in the file."""

    def __init__(self) -> None:
        self.size = 0
        #: In a two-mode network, the number of vertices of the first kind.
        self.first_mode = 0
        self.has_arcs = False
        self.has_matrix = False
        self.labels: dict[int, str] = {}
        #: Line, source, target, weight and relation.
        self.links: list[tuple[int, int, int, str, str]] = []
        #: The links under *Edges, turned round. Beside arcs, an edge stands for both directions.
        self.reversed_edges: list[tuple[int, int, int, str, str]] = []
        self.section = ""
        self.relation = ""
        self.matrix_rows = 0

    def read(self, line: int, words: list[str]) -> None:
        if words[0].startswith("*"):
            self._begin(words[0].lower(), words[1:])
        elif self.section == "*vertices":
            self.labels[self._vertex(words[0])] = "".join(words[1:2]).strip() or words[0]
        else:
            for source, target, weight in self._links(words):
                if self.first_mode:
                    source, target = sorted((source, target))
                    if not source < self.first_mode <= target:
                        raise ValueError("this link stays within one mode: remove it")
                self.links.append((line, source, target, weight, self.relation))
                if self.section.startswith("*edges"):
                    self.reversed_edges.append((line, target, source, weight, self.relation))

    def declared_direction(self) -> bool | None:
        """Arcs have a direction and edges have none. A matrix may hold either."""
        if self.has_matrix and not self.has_arcs:
            return None
        return self.has_arcs

    def _begin(self, section: str, words: list[str]) -> None:
        if section not in _SECTIONS or (section == "*vertices" and self.size):
            raise ValueError(f"the section {section[:20]} is not read here: keep only one network")
        if section == "*vertices":
            if not words or not all(word.isdecimal() for word in words[:2]):
                raise ValueError("*Vertices needs the number of vertices: add it")
            self.size = int(words[0])
            self.first_mode = int(words[1]) if len(words) > 1 else 0
        self.section = section
        self.relation = words[-1] if words and words[0].startswith(":") else ""
        self.matrix_rows = 0

    def _links(self, words: list[str]) -> Iterator[tuple[int, int, str]]:
        self.has_arcs |= self.section.startswith("*arcs")
        if self.section == "*matrix":
            self.has_matrix = True
            self.matrix_rows += 1
            source = self._vertex(str(self.matrix_rows))
            for column, entry in enumerate(words, start=self.first_mode + 1):
                if not re.fullmatch(r"0(\.0*)?", entry):
                    yield source, self._vertex(str(column)), entry
        elif self.section.endswith("list"):
            for neighbour in words[1:]:
                yield self._vertex(words[0]), self._vertex(neighbour), "1"
        elif self.section in ("*edges", "*arcs") and len(words) > 1:
            # What follows the ends is a weight, unless it is an instruction for drawing.
            has_weight = len(words) > 2 and re.match(r"[-+.\d]", words[2])
            yield self._vertex(words[0]), self._vertex(words[1]), words[2] if has_weight else "1"
        else:
            raise ValueError("this is no link under *Edges or *Arcs: mend or remove it")

    def _vertex(self, word: str) -> int:
        if not (word.isdecimal() and 1 <= int(word) <= self.size):
            raise ValueError(f"{word[:20]!r} is no vertex from 1 to {self.size}: correct it")
        return int(word) - 1
