"""Node names are looked up on the right side, from any thread."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

from lp_bench import LPBenchError
from lp_bench.graph import LinkSpace
from lp_bench.serving.names import Names


def test_sides_that_share_names_are_kept_apart():
    names = Names(["1", "2", "1", "3"], LinkSpace.of(4, left=2))
    pairs = pl.DataFrame({"user": [1, 2], "item": [1.0, 3.0]})
    assert names.pairs(names.table(pairs, "pairs")).tolist() == [[0, 1], [2, 3]]
    with pytest.raises(LPBenchError, match="'3' is not a node"):
        names.nodes(["3"], "nodes")


def test_a_question_names_the_setting_of_predict():
    names = Names(["a", "b"], LinkSpace.of(2))
    Path("pairs.csv").write_text("one,two,three\na,b,c\n")
    with pytest.raises(LPBenchError, match="\n  header=true"):
        names.table("pairs.csv", "pairs")
    assert names.pairs(names.table("pairs.csv", "pairs", header=True)).tolist() == [[0], [1]]


def test_threads_share_one_set_of_names():
    names = Names([f"n{i}" for i in range(50_000)], LinkSpace.of(50_000))
    wanted = range(0, 50_000, 3_001)
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda node: int(names.nodes([f"n{node}"], "nodes")), wanted)
    assert list(found) == list(wanted)
