"""Whether sources and targets are one kind of node or two."""

import numpy as np
import pandas as pd

from lp_bench.data.files import words
from lp_bench.data.files.naming import are_whole_numbers, shared
from lp_bench.data.files.questions import Reading
from lp_bench.data.files.roles.amounts import sampled_numbers
from lp_bench.data.files.tables import Table, listed

#: Below this share of the smaller side, names on both sides may be a coincidence.
_COINCIDENCE = 0.05
_STARS = np.arange(0.5, 5.5, 0.5)


def is_bipartite(
    table: Table, ends: tuple[int, int], names: tuple[pd.Index, pd.Index], weight: int | None
) -> bool:
    """`names` are those of the sources and of the targets. `weight` is a column that was not stated."""
    common = shared(*names)
    if common.empty:
        return True
    source, target = (table.title(end) for end in ends)
    if _subject(source) in words.PERSON and _subject(target) in words.THING:
        return True
    if _say_one_kind(source, target):
        return False
    if not are_whole_numbers(common):
        is_in_doubt = bool(table.header) and len(common) < _COINCIDENCE * min(map(len, names))
    elif len(source) > 1 and len(target) > 1:
        is_in_doubt = True
    else:
        is_in_doubt = table.width > 2 and (
            _holds_ratings(table, weight) or are_numbered_apart(*names)
        )
    if not is_in_doubt:
        return False
    first, second = (table.name(end) for end in ends)
    table.ask(
        f"In {table.label}, {first} and {second} share names such as {listed(common, 3)}",
        [
            Reading("they are two kinds of node, like users and items", {"bipartite": True}),
            Reading("a name means the same node in both columns", {"bipartite": False}),
        ],
    )


def _subject(title: str) -> str:
    """What a column's cells stand for: `user` for `user_idx` and for `User Name`."""
    return words.stem("".join(word for word in words.parts(title) if word not in words.IDENTIFIER))


def _say_one_kind(source: str, target: str) -> bool:
    """As in source and target, `drug_1` and `drug_2`, `user` and `other_user`, `hero` and `friend`."""
    if any(words.stem(source) in u and words.stem(target) in v for u, v in words.END_PAIRS):
        return True
    ours = set(words.parts(source)) - words.IDENTIFIER
    theirs = set(words.parts(target)) - words.IDENTIFIER
    return words.are_paired(source, target) or bool(ours & theirs or (ours | theirs) & words.PEER)


def _holds_ratings(table: Table, weight: int | None) -> bool:
    """Files of users and items give each pair from one to five stars."""
    if weight is None:
        return False
    amounts = np.unique(sampled_numbers(table, weight))
    return len(amounts) >= 3 and bool(np.isin(amounts, _STARS).all())


def are_numbered_apart(sources: pd.Index, targets: pd.Index) -> bool:
    """Whether each side counts from 0 or 1 without a gap, and to quite another number."""
    fewer, more = sorted((len(sources), len(targets)))
    return fewer < 0.9 * more and all(map(_counts_without_gap, (sources, targets)))


def _counts_without_gap(names: pd.Index) -> bool:
    if not are_whole_numbers(names):
        return False
    numbers = names.astype("float64[pyarrow]")
    return numbers.min() in (0, 1) and numbers.max() - numbers.min() + 1 == len(names)
