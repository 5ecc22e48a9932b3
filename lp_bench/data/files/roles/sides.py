"""Whether sources and targets are one kind of node or two."""

import numpy as np
import pandas as pd

from lp_bench.data.files import words
from lp_bench.data.files.naming import are_whole_numbers
from lp_bench.data.files.questions import Reading
from lp_bench.data.files.roles.amounts import sampled_numbers
from lp_bench.data.files.tables import Table, listed

#: Below this share of the smaller side, names on both sides may be a coincidence.
_COINCIDENCE = 0.05


def is_bipartite(
    table: Table, ends: tuple[int, int], common: pd.Index, rating: int | None, has_time: bool
) -> bool:
    """`common` names are in both columns, and `rating` is a column that may hold ratings."""
    if common.empty:
        return True
    source, target = map(table.title, ends)
    if _subject(source) in words.PERSON and _subject(target) in words.THING:
        return True
    if _say_one_kind(source, target):
        return False
    if not are_whole_numbers(common):
        fewest_names = min(len(table.distinct(end)) for end in ends)
        is_in_doubt = bool(table.header) and len(common) < _COINCIDENCE * fewest_names
    elif max(len(source), len(target)) > 1 or (source, target) == ("u", "i"):
        is_in_doubt = True
    else:
        is_in_doubt = _holds_ratings(table, rating, has_time) or _are_numbered_apart(table, ends)
    if not is_in_doubt:
        return False
    first, second = map(table.name, ends)
    table.ask(
        f"In {table.label}, {first} and {second} share the names {listed(common, 3)}",
        [
            Reading("they are two kinds of node, like users and items", {"bipartite": True}),
            Reading("a name means the same node in both columns", {"bipartite": False}),
        ],
    )


def _subject(title: str) -> str:
    """What a column's cells stand for: `user` for `user_idx` and for `User Name`."""
    return words.stem("".join(word for word in words.parts(title) if word not in words.IDENTIFIER))


def _say_one_kind(source: str, target: str) -> bool:
    """As in source and target, `drug_1` and `drug_2`, `page` and `linked_page`, `hero` and `friend`."""
    if any(words.stem(source) in u and words.stem(target) in v for u, v in words.END_PAIRS):
        return True
    if words.are_paired(source, target):
        return True
    ours = set(words.parts(source)) - words.IDENTIFIER
    theirs = set(words.parts(target)) - words.IDENTIFIER
    has_same_subject = bool(ours and theirs) and (ours <= theirs or theirs <= ours)
    return has_same_subject or bool(ours & theirs & words.KIND or (ours | theirs) & words.PEER)


def _holds_ratings(table: Table, column: int | None, has_time: bool) -> bool:
    """Files of users and items give each pair up to five stars, or up to ten beside a time."""
    if column is None:
        return False
    amounts = np.unique(sampled_numbers(table, column))
    half_stars = np.arange(1, 21 if has_time else 11) / 2
    return len(amounts) >= 3 and bool(np.isin(amounts, half_stars).all())


def _are_numbered_apart(table: Table, ends: tuple[int, int]) -> bool:
    """Whether each column counts from 0 or 1 without a gap, and to quite another number.

    The parents and children of a tree do so too. A plain list of two columns is therefore in doubt
    only if a row also has one number twice, as happens by chance between two kinds.
    """
    names = [table.distinct(end) for end in ends]
    fewer, more = sorted(map(len, names))
    if fewer >= 0.9 * more or not all(map(_counts_without_gap, names)):
        return False
    return table.width > 2 or bool((table.text(ends[0]) == table.text(ends[1])).any())


def _counts_without_gap(names: pd.Index) -> bool:
    if not are_whole_numbers(names):
        return False
    numbers = names.astype("float64[pyarrow]")
    return numbers.min() in (0, 1) and numbers.max() - numbers.min() + 1 == len(names)
