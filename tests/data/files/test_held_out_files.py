"""Further files are read as the training file was, over the same nodes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reading import links, read

from lp_bench import LPBenchError

TRAIN = "rating,item,user,weight\n5,1,1,2\n4,2,1,3\n5,2,2,1\n1,3,2,1\n"


def named_pairs(dataset, rows):
    return [tuple(dataset.names[node] for node in pair) for pair in rows.pairs.T.tolist()]


def test_new_nodes_join_their_side_and_the_edges_stay():
    train = read(TRAIN, where="rating>=4")
    Path("test.csv").write_text("user,item,rating\n2,1,5\n0,9,4\n1,7,2\n")
    grown, [rows], is_added = train.with_files(["test.csv"])
    assert links(grown) == links(train)
    assert named_pairs(grown, rows) == [("2", "1"), ("0", "9")]
    assert grown.graph.space.allows(rows.pairs).all()
    assert np.array(grown.names)[is_added.numpy()].tolist() == ["0", "9"]
    assert rows.weights is None and rows.labels is None


def test_lists_of_items_take_the_kind_of_the_training_file():
    Path("test.txt").write_text("0 4\n1 0 1\n2 0 1 3\n")
    train = read("0 1 2 3\n1 2\n2 2 4\n", bipartite=True)
    grown, [rows], _ = train.with_files(["test.txt"])
    assert named_pairs(grown, rows)[:3] == [("0", "4"), ("1", "0"), ("1", "1")]


def test_a_label_gives_the_negatives_even_if_it_filtered_the_training_rows():
    train = read("source,target,label,weight\na,b,1,2\nb,c,1,1\na,c,0,0\n", where="label==1")
    test = pd.DataFrame({"source": ["a", "d"], "target": "c", "label": [0, 1], "weight": [0, 7]})
    _, [rows], _ = train.with_files([test])
    assert rows.labels.tolist() == [False, True] and rows.weights[1] == 7
    with pytest.raises(LPBenchError, match="row 2: label '2' is neither 0 nor 1"):
        train.with_files([test.assign(label=[0, 2])])


def test_a_column_of_zeros_and_ones_without_a_header_is_the_label():
    Path("test.txt").write_text("1 3 1\n2 4 0\n1 4 1\n")
    _, [rows], _ = read("1 2\n2 3\n3 4\n").with_files(["test.txt"])
    assert rows.labels.tolist() == [True, False, True]
