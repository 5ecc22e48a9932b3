"""Node names: their order, and how to find them among others."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = "string[pyarrow]"
_WHOLE = r"-?\d+"
_WHOLE_AS_FLOAT = r"-?(\d+\.0+|\d(\.\d+)?[eE]\+\d\d?)"
_EXACT_FLOATS = 2**53


class Coded(NamedTuple):
    """A column of names: row i holds `names[codes[i]]`."""

    codes: np.ndarray
    names: pd.Index

    def renamed(self, names: Any) -> "Coded":
        """The same rows under a new spelling of each name. Equal spellings become one name."""
        names = pd.Index(names, dtype=TEXT)
        if names.equals(self.names):
            return Coded(self.codes, names)
        merged, distinct = pd.factorize(names)
        return Coded(merged[self.codes], distinct)


def factorized(values: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """[R] int32 codes and the distinct values as text. pandas would copy the codes twice more."""
    encoded = pc.dictionary_encode(pa.array(values))
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    distinct = chunks[-1].dictionary.cast(pa.large_string())
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in chunks])
    return codes, pd.Series(pd.array(distinct, dtype=TEXT))


def numbered(count: int, first: int = 0) -> pd.Index:
    """The names of nodes that go by their numbers."""
    return pd.Index(
        pd.array(pa.array(np.arange(first, first + count)).cast(pa.string()), dtype=TEXT)
    )


def in_order(names: pd.Index) -> pd.Index:
    """Distinct names by length and then spelling, so that the order of rows does not matter."""
    distinct = pc.unique(pa.array(names))
    keys = pa.table({"length": pc.utf8_length(distinct), "name": distinct})
    order = pc.sort_indices(keys, [("length", "ascending"), ("name", "ascending")])
    return pd.Index(pd.array(distinct.take(order), dtype=TEXT))


def positions(names: Any, among: pd.Index) -> np.ndarray:
    """The place of each name in `among`, or -1."""
    return np.asarray(pc.index_in(pa.array(names), value_set=pa.array(among)).fill_null(-1))


def shared(first: pd.Index, second: pd.Index) -> pd.Index:
    """The names of `first` that are also in `second`."""
    return first[positions(first, second) >= 0]


def all_match(names: Any, pattern: str) -> bool:
    """Whether every name matches. The first few are tried alone, as that nearly always decides."""
    return all(
        part.str.fullmatch(pattern).all() for part in (names.take(range(len(names))[:50]), names)
    )


def are_whole_numbers(names: pd.Index) -> bool:
    return all_match(names, _WHOLE)


def without_decimals(names: pd.Index) -> pd.Index:
    """Whole numbers that were all saved as floats, such as 1.0 or 1.0e+00, in their plain form."""
    if not all_match(names, _WHOLE_AS_FLOAT):
        return names
    numbers = names.astype("float64[pyarrow]").to_numpy(dtype=float)
    if (numbers % 1).any() or (np.abs(numbers) >= _EXACT_FLOATS).any():
        return names
    return pd.Index(numbers.astype(np.int64)).astype(TEXT)
