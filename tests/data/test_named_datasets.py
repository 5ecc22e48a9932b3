import inspect
import os
import re
from pathlib import Path

import hydra.utils
import pytest
from graphs import as_pyg, pair_set, random_graph

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data import bundled, interactions, ogb
from lp_bench.data.dataset import from_pyg
from lp_bench.data.downsample import downsample
from lp_bench.data.splits import GivenSplit
from lp_bench.runs.settings.config import CONF, job_and_folder


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("cora", (2708, 5278, 1433)),
        ("citeseer", (3327, 4552, 3703)),
        ("pubmed", (19717, 44324, 500)),
    ],
)
def test_bundled_graphs(name, counts):
    graph = bundled.load(name).graph
    assert (graph.num_nodes, graph.num_edges, graph.shape.num_features) == counts
    assert sum(path.stat().st_size for path in bundled.FOLDER.glob("*.npz")) < 6e6


def test_pyg_classes_and_data(cli):
    assert "34 nodes, 78 undirected edges" in cli(
        "dataset=pyg", "dataset.cls=KarateClub", "model=cn"
    )
    assert "homogeneous" in cli("dataset=pyg", "dataset.cls=FakeHeteroDataset", fails=True)
    graph = random_graph(weighted=True, features=3)
    assert from_pyg(as_pyg(graph)).graph.fingerprint == graph.fingerprint


DATASETS = sorted(path.stem for path in (CONF / "dataset").glob("*.yaml"))
NEEDED = {"file": ["dataset.edges=edges.csv"], "pyg": ["dataset.cls=KarateClub"]}
SPLITS = {"lp_bench.data.ogb.load": "ogb", "lp_bench.data.interactions.load": "given"}


def job_of(name, *words):
    return job_and_folder([f"dataset={name}", *NEEDED.get(name, []), *words])[0]


@pytest.mark.parametrize("name", DATASETS)
def test_every_dataset_composes_with_its_default_split_and_fits_its_loader(name):
    job = job_of(name)
    settings = dict(job.config["dataset"])
    loader = settings.pop("_target_")
    assert job.names["split"] == SPLITS.get(loader, "random")
    for common in ("sample", "sample_seed", "new_share"):
        del settings[common]
    inspect.signature(hydra.utils.get_method(loader)).bind(**settings)


def test_a_datasets_default_split_gives_way_to_the_users():
    assert job_of("ogbl_ddi", "split=heart").names["split"] == "heart"


def write_interactions(layout):
    """Two files in the mirror. User 9 and item 70 occur in the test file alone."""
    mirror = Path(os.environ["LP_BENCH_MIRROR"])
    mirror.mkdir()
    files = {
        "train": {user: [10 + (3 * user + step) % 20 for step in range(5)] for user in range(1, 8)},
        "test": {1: [20, 70], 2: [25], 9: [13]},
    }
    settings = {"layout": layout}
    for stage, lists in files.items():
        rows = [(user, item) for user, items in lists.items() for item in items]
        if layout == "lists":
            lines = [" ".join(map(str, [user, *items])) for user, items in lists.items()] + ["8"]
        else:
            lines = [f"{user}\t{item}\t345" for user, item in rows]
        (mirror / f"toy_{stage}.txt").write_bytes("\r\n".join(lines).encode())
        settings[stage] = {
            "url": f"https://example.org/toy/{stage}.txt",
            "name": f"toy_{stage}.txt",
            "users": len(lists),
            "items": len({item for _, item in rows}),
            "edges": len(rows),
        }
    return settings


@pytest.mark.parametrize("layout", interactions.LAYOUTS)
def test_a_recommendation_benchmark_keeps_its_published_split(layout):
    dataset = interactions.load(**write_interactions(layout))
    valid, test, _ = GivenSplit(dataset).stages
    named = {(dataset.names[u], dataset.names[v]) for u, v in pair_set(test.positives)}
    assert named == {("1", "20"), ("1", "70"), ("2", "25"), ("9", "13")}
    assert test.graph.num_edges == 35
    assert pair_set(valid.graph.edges) | pair_set(valid.positives) == pair_set(test.graph.edges)
    assert {dataset.names[node] for node in (~test.candidates).nonzero()} == {"9", "70"}
    assert GivenSplit(downsample(dataset, 28)).stages.test.positives.numel()


def test_a_benchmark_file_with_other_counts_is_refused():
    settings = write_interactions("lists")
    settings["test"]["edges"] = 5
    with pytest.raises(LPBenchError, match=r"(?s)4 edges where .* 5 edges.*call it toy_test\.txt"):
        interactions.load(**settings)


def test_no_two_downloads_share_a_name_in_a_mirror():
    names = [
        ogb.metadata(f"ogbl-{name}").url.rpartition("/")[2]
        for name in ("ddi", "collab", "ppa", "citation2")
    ]
    for path in (CONF / "dataset").glob("*.yaml"):
        text = path.read_text()
        names += re.findall(r" name: (.+)", text) or re.findall(r"url: .*/(.+)", text)
    assert len(set(names)) == len(names) > 20


@pytest.mark.parametrize(
    ("name", "cause"),
    [("cora", "without directions"), ("ogbl_ddi", "without directions"), ("lastfm", "bipartite")],
)
def test_direction_is_refused_where_a_benchmark_has_none(name, cause):
    with pytest.raises(LPBenchError, match=cause):
        lp_bench.train("ra", name, dataset__directed=True)
