"""The two columns that name a link's ends."""

from collections.abc import Collection
from itertools import combinations, permutations
from typing import NoReturn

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
_KINDS = words.PERSON | words.THING | words.ENTITY | words.SOURCE | words.TARGET | words.PEER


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


def pair_columns(table: Table) -> Ends:
    """The ends in a table of pairs to score. No setting names them, so nothing is asked."""
    require(table.width >= 2, f"{table.label} has one column of nodes, and a pair needs two.")
    free = list(range(table.width))
    if not table.header:
        return 0, 1
    first, second, *_ = _node_columns(table, free)
    return _named_ends(table, free) or (first, second)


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
    return bool(table.header) and column == 0 and is_titled_so and table.frame[0].is_unique


def _describes(table: Table, column: int) -> bool:
    last_word = "".join(words.parts(table.title(column))[-1:])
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
    is_reversed = (
        words.are_paired(table.title(second), table.title(first))
        or words.stem(table.title(first)) in words.TARGET
        or words.stem(table.title(second)) in words.SOURCE
    )
    return (second, first) if is_reversed else (first, second)


def _choose_two(table: Table, columns: list[int]) -> list[int]:
    """The first two of three or more columns, unless a later one has a claim to be an end."""
    first, second, third, *_ = columns
    pairs = [
        sorted(pair)
        for pair in permutations(columns, 2)
        if words.are_paired(table.title(pair[0]), table.title(pair[1]))
    ]
    if [first, second] in pairs or _share_words(table, first, second):
        return [first, second]
    if pairs and _share_names(table, *pairs[0]):
        if not _share_names(table, first, second) or table.frame[first].is_unique:
            return pairs[0]
        _ask(table, sorted({first, second, *pairs[0]}))
    if _is_relation(table, second, between=(first, third)):
        if _share_words(table, first, third):
            return [first, third]
        if not table.header and not values.holds_numbers(table, third):
            _ask(table, [first, second, third])
    if table.title(first).lower() == "id" and table.frame[first].is_unique:
        if not _share_names(table, first, second):
            return columns[1:3] if len(columns) == 3 else _choose_two(table, columns[1:])
        _ask(table, [first, second, third])
    rivals = [column for column in columns[2:] if _has_claim(table, column, first, second)]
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


def _has_claim(table: Table, column: int, first: int, second: int) -> bool:
    """Whether a column looks as much like an end as the first two do."""
    if any(_share_words(table, column, end) for end in (first, second)):
        return True
    if table.header:
        title = table.title(column)
        last_word = "".join(words.parts(title)[-1:])
        if last_word not in words.IDENTIFIER - {"name"} and words.stem(title) not in _KINDS:
            return False
        # `gene_name` only describes `gene_id`.
        subjects = [words.parts(table.title(end))[:1] for end in (first, second)]
        return words.parts(title)[:1] not in subjects
    if holds_unix_times(table, first) and not holds_unix_times(table, second):
        return column == second + 1
    fewest_names = min(len(table.distinct(end)) for end in (first, second))
    if holds_unix_times(table, column) or len(table.distinct(column)) < 0.7 * fewest_names:
        return False
    if not values.holds_numbers(table, column):
        return not _share_names(table, first, second)
    # Among numbered nodes, a column of nodes draws on the same numbers as another one does.
    names = table.distinct(column)
    known = table.distinct(first).append(table.distinct(second))
    return len(names) > 10 and len(shared(names, known)) > 0.7 * len(names)


def _ask(table: Table, columns: list[int]) -> NoReturn:
    readings = []
    for source, target in combinations(columns[:_MOST_OFFERED], 2):
        if words.stem(table.title(target)) in words.PERSON | words.SOURCE:
            source, target = target, source
        settings = {"source": table.key(source), "target": table.key(target)}
        readings.append(
            Reading(f"links from {table.name(source)} to {table.name(target)}", settings)
        )
    table.ask(f"In {table.label}, more than two columns could name the ends of a link", readings)
