"""Tables for users, written whole or not at all."""

from pathlib import Path

import pandas as pd

from lp_bench.storage.writing import atomic


def as_text(names: pd.Series) -> pd.Series:
    """Put an apostrophe before names that a spreadsheet would run as formulas."""
    is_negative_number = names.str.fullmatch(r"-\d+(\.\d+)?")
    is_formula = names.str.match(r"(\s*[=+\-@]|[\t\r])") & ~is_negative_number
    return names.mask(is_formula, "'" + names) if is_formula.any() else names


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Parquet, TSV or CSV, by the file's ending."""
    endings = [ending.lower() for ending in path.suffixes]
    with atomic(path) as scratch:
        if ".parquet" in endings:
            frame.to_parquet(scratch, index=False)
            return
        text_columns = [name for name in frame if pd.api.types.is_string_dtype(frame[name])]
        safe = frame.assign(**{name: as_text(frame[name]) for name in text_columns})
        safe.to_csv(scratch, sep="\t" if ".tsv" in endings else ",", index=False)
