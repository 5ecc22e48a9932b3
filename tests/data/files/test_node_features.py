"""Node tables, feature rows and arrays, matched to an edge list."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import torch
from reading import answers, lines, read
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer
from torch.testing import assert_close

from lp_bench import LPBenchError
from lp_bench.data.files.edges import load
from lp_bench.data.files.features import read_new_nodes
from lp_bench.data.splits import ProductionSplit


def test_a_dataframes_index_and_vector_columns():
    edges = pd.DataFrame({"a": [0, 1, 2], "b": [1, 2, 3]}, index=pd.Index([7, 8, 9], name="ts"))
    nodes = pd.DataFrame({"vector": [[0.5, 1], [0.5, 3], [1.5, 1], [1.5, 3]]})
    assert load(edges, nodes).graph.features.tolist() == [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    with pytest.raises(LPBenchError, match="could both name"):
        load(edges, nodes.assign(rank=[3, 2, 1, 0]))


PATH = "from,to\na,b\nb,c\nc,d\n"
TEXTS = ["red fox runs", "red hen sits here", "the fox sits", ""]
TABLE = "size,name,kind,about\n" + "".join(
    f"{size},{name},{kind},{text}\n"
    for size, name, kind, text in zip([1, 3, "NA", 8], "abcd", "xXyy", TEXTS, strict=True)
)


def test_a_node_table_equals_scikit_learn():
    x, sizes = read(PATH, features=TABLE).graph.features.to_dense(), np.array([1, 3, 3, 8])
    parts = [
        ((sizes - sizes.mean()) / sizes.std())[:, None],
        [[0], [0], [1], [0]],
        np.eye(2)[[0, 0, 1, 1]],
    ]
    assert_close(
        x,
        torch.tensor(
            np.hstack([*parts, TfidfVectorizer(min_df=2).fit_transform(TEXTS).toarray()])
        ).float(),
    )


def test_feature_rows_and_arrays():
    rows = "node,feature,value\nb,f,2\na,f,1\na,g,3\na,g,3\nlone,g,5\n"
    dataset = read(PATH, features=rows)
    assert dataset.names[-1] == "lone"
    assert dataset.graph.features.to_dense().tolist() == [[1, 3], [2, 0], [0, 0], [0, 0], [0, 5]]
    x = np.arange(24.0).reshape(12, 2)
    scipy.sparse.save_npz("x.npz", scipy.sparse.csr_array(x))
    for source in (x, Path("x.npz")):
        assert read("2 10\n10 1\n", features=source).graph.features.tolist() == x.tolist()


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (TABLE + "2,a,x,more\n", "line 6: name 'a' has a second row"),
        (TABLE.replace("8,", "inf,"), "line 5: size 'inf' is not a finite"),
        ("node,feature,value\na,f,1\na,f,2\n", "line 3: node 'a' has a second value"),
        ("id,size\np,1\nq,2\n", "names a node"),
    ],
)
def test_faults_in_features(features, message):
    with pytest.raises(LPBenchError, match=message):
        read(PATH, features=features)


def test_new_nodes_play_no_part_in_fitted_preprocessing():
    edges = pd.DataFrame(np.random.default_rng(0).integers(60, size=(400, 2)))
    nodes = pd.DataFrame({"node": range(60), "size": np.arange(60.0), "kind": ["x", "y"] * 30})
    first = ProductionSplit(load(edges, nodes), new=0.3)
    nodes.loc[first.new.numpy(), ["size", "kind"]] = 1e6, "other"
    second = ProductionSplit(load(edges, nodes), new=0.3)
    assert first.stages.train.fingerprint == second.stages.train.fingerprint
    assert first.stages.test.graph.fingerprint != second.stages.test.graph.fingerprint


def features(dataset):
    return dataset.graph.features.to_dense()


GENRES = [["drama", "war"], ["war"], ["film noir", "drama"], ["film noir", "war", "drama"]]


@pytest.mark.parametrize("spell", ["|".join, "; ".join, str, lambda tags: tags])
def test_tags_equal_scikit_learn(spell):
    genres = GENRES * 3
    edges = pd.DataFrame({"source": range(11), "target": range(1, 12)})
    nodes = pd.DataFrame({"node": range(12), "genres": [spell(tags) for tags in genres]})
    assert (
        features(load(edges, nodes)).tolist()
        == MultiLabelBinarizer().fit_transform(genres).tolist()
    )


def test_new_nodes_keep_the_kind_that_was_stored():
    nodes = "node,genres\na,x|y\nb,x|y\nc,x\nd,x\n"
    tags = read(PATH, features=nodes).preparation
    new = pd.DataFrame({"node": ["e", "f"], "genres": ["y|unseen", "x|y"]})
    assert read_new_nodes(new, tags).matrix(tags).toarray().tolist() == [[0, 1], [1, 1]]
    stored = {"name": "genres", "position": 2, "kind": "category", "categories": ["\\n", "x|y"]}
    category = tags | {"columns": [stored]}
    new["genres"] = ["\\N", "x|y"]
    assert read_new_nodes(new, category).matrix(category).toarray().tolist() == [[1, 0], [0, 1]]


def test_missing_rows_and_sql_nulls_are_empty_cells():
    rows = "node,size,kind\na,1,x\nb,4,x\n"
    empty = features(read(PATH, features=rows + "c,,\nd,,\n"))
    assert_close(features(read(PATH, features=rows + "c,\\N,\\N\nd,\\N,\n")), empty)
    without = read(PATH, features=rows)
    assert_close(features(without), empty)
    assert "2 nodes without a row" in without.notes[-1]


@pytest.mark.parametrize("total", ["12,Total,,", "12,TOTAL,x,all", "Total,,,"])
def test_a_row_of_totals_is_no_node(total):
    assert_close(features(read(PATH, features=TABLE + total)), features(read(PATH, features=TABLE)))


def test_a_shared_title_settles_the_side_and_else_the_user_does():
    ratings = "userId,movieId\n1,1\n1,2\n2,2\n"
    by_title = features(read(ratings, features="rank,movie_id,year\n1,2,1990\n2,1,2000\n"))
    assert by_title[:, 1].tolist() == [0, 0, 1, -1]
    nodes = "id,year\n1,2000\n2,1990\n"
    assert answers(ratings, features=nodes) == [{"side": "source"}, {"side": "target"}]
    assert features(read(ratings, features=nodes, side="target")).flatten().tolist() == [
        0,
        0,
        1,
        -1,
    ]


def test_a_point_beside_semicolons_may_mark_thousands():
    nodes = "node;size\na;1.200\nb;400\nc;400\nd;1.200\n"
    _, comma = answers(PATH, features=nodes)
    assert features(read(PATH, features=nodes, **comma)).flatten().tolist() == [1, -1, -1, 1]


def test_movielens_titles_and_genres():
    ratings = lines([(1, movie, 5, 884188381 + movie) for movie in (1, 2, 3, 4)], "::")
    movies = "1::Up, Up (1995)::War|Drama\n2::B (1996)::Drama\n3::C (1995)::War\n4::D::War|Drama\n"
    dataset = read(ratings, "ratings.dat", movies, side="target")
    assert dataset.preparation["columns"][-1]["tags"] == ["drama", "war"]


def test_an_arrays_rows_follow_a_matrix_whose_nodes_count_from_one():
    scipy.io.mmwrite("graph.mtx", scipy.sparse.coo_array(1 - np.eye(3)))
    x = np.arange(1.0, 7.0).reshape(3, 2)
    assert features(load("graph.mtx", x)).tolist() == x.tolist()
