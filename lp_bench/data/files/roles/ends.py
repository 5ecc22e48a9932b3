"""The two columns that name a link's ends."""

from collections.abc import Collection, Sequence
from itertools import combinations, permutations
from typing import NoReturn

import numpy as np

from lp_bench.data.files import values, words
from lp_bench.data.files.naming import shared
from lp_bench.data.files.questions import Reading
from lp_bench.data.files.roles.amounts import has_fractions, holds_unix_times, is_dated
from lp_bench.data.files.settings import ColumnName
from lp_bench.data.files.tables import Table
from lp_bench.errors import require

Ends = tuple[int, int]
_INSPECTED_COLUMNS = 30
_MOST_OFFERED = 4
#: Two columns name nodes of one kind if this share of the smaller one's names is in both.
_OVERLAP = 0.1
#: A column of nodes has at least this many names, and this share of another one's.
_FEWEST_NAMES = 11
_SIMILAR = 0.6


def end_columns(
    table: Table,
    source: ColumnName | None = None,
    target: ColumnName | None = None,
    taken: Collection[int] = (),
) -> Ends:
    """As stated, else as the header says, else the only two columns that can name nodes.

    `taken` columns have other roles.
    """
    stated_source = None if source is None else table.column("dataset.source", source)
    stated_target = None if target is None else table.column("dataset.target", target)
    free = [column for column in range(table.width) if column not in taken]
    if len(free) < 2:
        require(table.named(words.SOURCE) is None, f"{table.label} has no target column: add one.")
    require(
        len(free) >= 2,
        f"{table.label} has one column of nodes, and a link needs two: "
        "separate them by commas or tabs.",
    )
    if stated_source is None and stated_target is None:
        return _named_ends(table, free) or _unnamed_ends(table, free)
    if stated_source is None:
        stated_source = _other_end(table, free, stated_target, words.SOURCE | words.USER)
    if stated_target is None:
        stated_target = _other_end(table, free, stated_source, words.TARGET | words.ITEM)
    require(
        stated_source != stated_target and stated_source in free and stated_target in free,
        f"One column of {table.label} has two roles: choose others.",
    )
    return stated_source, stated_target


def pair_columns(table: Table, titles: Sequence[str] = ()) -> Ends:
    """The ends in a table of pairs to score. No setting names them, so nothing is asked.

    `titles` are those of the source and the target in the training file.
    """
    require(table.width >= 2, f"{table.label} has one column of nodes, and a pair needs two.")
    free = list(range(table.width))
    if not table.header:
        return 0, 1
    header = [title.casefold() for title in table.header]
    known = [header.index(title.casefold()) for title in titles if title.casefold() in header]
    if len(set(known)) == 2:
        return known[0], known[1]
    first, second, *_ = _node_columns(table, free)
    return _named_ends(table, free) or _source_first(table, first, second)


def _other_end(table: Table, free: list[int], stated: int | None, titles: Collection[str]) -> int:
    others = [column for column in free if column != stated]
    named = [column for column in others if words.stem(table.title(column)) in titles]
    return (named or [column for column in others if not is_dated(table, column)] or others)[0]


def _named_ends(table: Table, free: list[int]) -> Ends | None:
    """Columns called source and target, or user and item, or the like."""
    candidates = [*words.END_PAIRS, (words.USER, words.ITEM)]
    if len(_node_columns(table, free)) == 2:
        candidates.append((words.PERSON, words.THING))
    for source_words, target_words in candidates:
        source = table.named(source_words)
        target = table.named(target_words)
        if source in free and target in free and not values.holds_dates(table, source):
            return source, target
    return None


def _node_columns(table: Table, free: list[int]) -> list[int]:
    """The columns that are left when those that hold something else are set aside."""
    columns = free[:_INSPECTED_COLUMNS]
    for holds_something_else in (_is_empty, is_dated, _numbers_the_rows, _describes, has_fractions):
        for column in reversed(columns):
            if len(columns) > 2 and holds_something_else(table, column):
                columns = [other for other in columns if other != column]
    return columns


def _is_empty(table: Table, column: int) -> bool:
    return bool((table.sample(column) == "").all())


def _numbers_the_rows(table: Table, column: int) -> bool:
    """One called id may also name the sources, as beside `parent_id`, so it is not set aside."""
    title = table.title(column)
    is_titled_so = words.stem(title) in words.ROW_NUMBER and title.lower() != "id"
    return bool(table.header) and column == 0 and is_titled_so and table.is_key(0)


def _describes(table: Table, column: int) -> bool:
    last_word = words.last_word(table.title(column))
    is_single_letter = len(last_word) == 1
    return last_word in words.AMOUNT | words.RELATION and not is_single_letter


def _unnamed_ends(table: Table, free: list[int]) -> Ends:
    columns = _node_columns(table, free)
    if len(columns) > 2:
        columns = _choose_two(table, columns)
    first, second = columns
    require(
        words.stem(table.title(second)) not in words.WEIGHT,
        f"{table.label} has no target column: name it with dataset.target=COLUMN.",
    )
    if values.holds_dates(table, first) != values.holds_dates(table, second):
        settings = {"source": table.key(first), "target": table.key(second)}
        table.ask(
            f"{table.label} has one column of nodes beside its dates, so one may be missing",
            [Reading("none is missing, and each date is a node", settings)],
        )
    return _source_first(table, first, second)


def _source_first(table: Table, first: int, second: int) -> Ends:
    """Two columns in their order, unless their titles say the opposite, as `to` and `from` do."""
    is_reversed = (
        words.are_paired(table.title(second), table.title(first))
        or words.stem(table.title(first)) in words.TARGET
        or words.stem(table.title(second)) in words.SOURCE
    )
    return (second, first) if is_reversed else (first, second)


def _choose_two(table: Table, columns: list[int]) -> list[int]:
    """The first two of three or more columns, unless later ones have a claim to be the ends."""
    first, second, third, *_ = columns
    titled_pairs = [
        sorted(pair)
        for pair in permutations(columns, 2)
        if words.are_paired(table.title(pair[0]), table.title(pair[1]))
    ]
    if [first, second] in titled_pairs or _share_words(table, first, second):
        return [first, second]
    if titled_pairs and _share_names(table, *titled_pairs[0]):
        if table.is_key(first) or not _share_names(table, first, second):
            return titled_pairs[0]
        _ask(table, sorted({first, second, *titled_pairs[0]}))
    # A triple: the ends share their names, and beside them stands a relation or the row's own id.
    if _share_words(table, first, third) and _is_relation(table, second, between=(first, third)):
        return [first, third]
    is_no_end = table.is_key(first) or _is_relation(table, first, between=(second, third))
    if _share_words(table, second, third) and is_no_end:
        return [second, third]
    if table.title(first).lower() == "id" and table.is_key(first):
        if _share_names(table, first, second):
            _ask(table, [first, second, third])
        return columns[1:] if len(columns) == 3 else _choose_two(table, columns[1:])
    rivals = [column for column in columns[2:] if _has_claim(table, column, (first, second))]
    if rivals:
        _ask(table, [first, second, *rivals])
    return [first, second]


def _share_names(table: Table, first: int, second: int) -> bool:
    ours = table.distinct(first)
    theirs = table.distinct(second)
    return len(shared(ours, theirs)) > _OVERLAP * min(len(ours), len(theirs))


def _share_words(table: Table, first: int, second: int) -> bool:
    """Numbers coincide by chance, while words in two columns name the same things."""
    return not values.holds_numbers(table, first) and _share_names(table, first, second)


def _is_relation(table: Table, column: int, between: Ends) -> bool:
    fewest_names = min(len(table.distinct(end)) for end in between)
    return not values.holds_numbers(table, column) and len(table.distinct(column)) <= fewest_names


def _has_claim(table: Table, column: int, ends: Ends) -> bool:
    """Whether a later column looks as much like an end as the first two do."""
    first, second = ends
    if any(_share_words(table, column, end) for end in ends):
        return True
    if table.header and _is_titled_as_node(table, column, ends):
        return True
    if all(words.stem(table.title(end)) in words.KIND for end in ends):
        return False
    if holds_unix_times(table, column):
        return False
    if holds_unix_times(table, first) and not holds_unix_times(table, second):
        return True
    count = len(table.distinct(column))
    fewest = min(len(table.distinct(end)) for end in ends)
    if count < max(_FEWEST_NAMES, _SIMILAR * fewest):
        return False
    if table.is_key(first) and _share_names(table, second, column):
        return True
    if not _share_names(table, first, second):
        # It only describes an end if it goes one to one with it, or has spaces in its values.
        is_description = any(_go_one_to_one(table, column, end) for end in ends)
        is_description |= bool(table.sample(column).str.contains(" ").any())
        if table.header and is_description:
            return False
        is_beside_relation = _is_relation(table, second, between=(first, column))
        return bool(table.header) or is_beside_relation or not values.holds_numbers(table, column)
    # Among numbered nodes, another column of nodes draws on the same numbers.
    known = table.distinct(first).append(table.distinct(second))
    return not table.header and len(shared(table.distinct(column), known)) > _SIMILAR * count


def _go_one_to_one(table: Table, first: int, second: int) -> bool:
    """A column's values are numbered as they first appear, so two such have the same codes."""
    return np.array_equal(table.coded(first).codes, table.coded(second).codes)


def _is_titled_as_node(table: Table, column: int, ends: Ends) -> bool:
    """As `CustomerID` or `buyer` is. But `gene_code` only describes an end called `gene_id`."""
    title = table.title(column)
    is_id = words.last_word(title) in words.IDENTIFIER - {"name"}
    subjects = [words.parts(table.title(end))[:1] for end in ends]
    return (is_id or words.stem(title) in words.KIND) and words.parts(title)[:1] not in subjects


def _ask(table: Table, columns: list[int]) -> NoReturn:
    """The likelier readings come first: columns that share their names, and then people."""

    def likelihood(ends: Ends) -> tuple[float, bool]:
        ours, theirs = map(table.distinct, ends)
        has_people = any(words.stem(table.title(end)) in words.PERSON for end in ends)
        return len(shared(ours, theirs)) / max(len(ours), len(theirs)), has_people

    readings = []
    pairs = combinations(columns[:_MOST_OFFERED], 2)
    for source, target in sorted(pairs, key=likelihood, reverse=True):
        if words.stem(table.title(target)) in words.PERSON | words.SOURCE:
            source, target = target, source
        meaning = f"links from {table.name(source)} to {table.name(target)}"
        readings.append(
            Reading(meaning, {"source": table.key(source), "target": table.key(target)})
        )
    if table.separator and not table.header and table.width > 3 and table.is_key(0):
        meaning = "each line holds a node and its neighbours"
        readings.insert(0, Reading(meaning, {"format": "adjacency"}))
    table.ask(f"In {table.label}, more than two columns could name the ends of a link", readings)
