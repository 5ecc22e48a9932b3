"""HeaRT beside an official split: its folders for OGB's graphs, and subsets of the targets."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from graphs import communities, pair_set, random_graph

from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset, Events, Official
from lp_bench.data.splits import HeartSplit, RandomSplit
from lp_bench.graph import Graph

PER_END = 3
PLACES = {"valid": torch.tensor([7, 0, 3]), "test": torch.tensor([2, 9, 4, 1])}


def with_official_split(graph):
    """As in OGB's files, the held-out edges are not sorted and may have the higher node first."""
    valid, test, _ = RandomSplit(Dataset(graph)).stages
    pairs = {"valid": valid.positives.flip(0, 1), "test": test.positives.flip(1)}
    return Dataset(graph, official=Official(valid.graph, pairs, "hits@20"))


DATASET = with_official_split(communities())


def write_folder(places=None):
    """Write negatives into the working folder as HeaRT's generator does, and return them."""
    rng = np.random.default_rng(0)
    written = {}
    for stage in ("valid", "test"):
        edges = DATASET.official.pairs[stage].T
        if places is not None:
            torch.save(places[stage], f"{stage}_samples_index.pt")
            edges = edges[places[stage]]
        rows = []
        for u, v in edges.tolist():
            of_u = [[u, node] for node in rng.integers(120, size=PER_END)]
            of_v = [[node, v] for node in rng.integers(120, size=PER_END)]
            rows.append(of_u + of_v)
        written[stage] = np.array(rows)
        np.save(f"heart_{stage}_samples.npy", written[stage])
    return written


@pytest.mark.parametrize(
    "places", [None, PLACES, {stage: PLACES[stage].numpy() for stage in PLACES}]
)
def test_a_folder_without_edges_gives_negatives_to_the_official_targets(places):
    written = write_folder(places)
    stages = HeartSplit(DATASET, files=".").stages
    for name, stage in zip(written, stages.scored, strict=True):
        held_out = DATASET.official.pairs[name]
        assert torch.equal(stage.positives, held_out[:, places[name]] if places else held_out)
        assert stage.negatives.permute(1, 2, 0).tolist() == written[name].tolist()
        assert stage.graph is DATASET.official.train


def test_where_links_recur_over_time_all_validation_edges_join_the_test_graph():
    write_folder(PLACES)
    graph = DATASET.graph
    log = replace(
        DATASET, recurring=True, events=Events(graph.edges, None, torch.zeros(graph.num_edges))
    )
    valid, test, _ = HeartSplit(log, files=".").stages
    assert test.graph.num_edges == valid.graph.num_edges + DATASET.official.pairs["valid"].shape[1]


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        (torch.tensor([0, 3, 7]), "not the negatives of"),
        (torch.tensor([7, 0]), r"shape is \[3, 6, 2\] and not \[2, K, 2\]"),
        (torch.tensor([7, 0, 10_000]), "no list of places"),
        (torch.tensor([7, 0, -1]), "no list of places"),
        (torch.tensor([7.0, 0.0, 3.0]), "no list of places"),
        ({"index": PLACES["valid"]}, "no list of places"),
    ],
)
def test_an_index_that_does_not_fit_is_refused(index, cause):
    write_folder(PLACES)
    torch.save(index, "valid_samples_index.pt")
    with pytest.raises(LPBenchError, match=cause):
        HeartSplit(DATASET, files=".")


@pytest.mark.parametrize("name", ["test_samples_index.pt", "heart_valid_samples.npy"])
def test_a_missing_file_is_named(name):
    write_folder(PLACES)
    Path(name).unlink()
    with pytest.raises(LPBenchError, match=f"Cannot read {name}"):
        HeartSplit(DATASET, files=".")


def test_negatives_of_a_larger_graph_are_refused():
    samples = write_folder()["test"]
    samples[0, 1, 1] = 2**32 + 5  # As a 32-bit number it would pass for node 5.
    np.save("heart_test_samples.npy", samples)
    with pytest.raises(LPBenchError, match="120 nodes"):
        HeartSplit(DATASET, files=".")


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("name", ["valid_samples_index.pt", "heart_valid_samples.npy"])
def test_no_code_runs_from_the_folder(name):
    write_folder(PLACES)
    if name.endswith(".pt"):
        torch.save(MakesFolder(), name)
    else:
        np.save(name, np.array([MakesFolder()]))
    with pytest.raises(LPBenchError, match=f"Cannot read {name}"):
        HeartSplit(DATASET, files=".")
    assert not Path("ran").exists()


def test_the_subset_of_an_official_split_is_the_same_for_every_seed():
    first, second = (HeartSplit(DATASET, seed, negatives=40, targets=20) for seed in (1, 2))
    assert first.hash == second.hash
    assert first.protocol["targets"] == 20
    valid, test, _ = first.stages
    held_out = DATASET.official.pairs
    assert len(pair_set(test.positives) & pair_set(held_out["test"])) == 20
    assert test.negatives.shape == (2, 20, 40)
    assert valid.graph is DATASET.official.train
    assert not pair_set(test.negatives) & pair_set(held_out["valid"])


def test_edges_outside_the_subset_of_a_random_split_are_still_held_out():
    dataset = Dataset(communities())
    whole = HeartSplit(dataset, negatives=4).stages
    part = HeartSplit(dataset, negatives=4, targets=5).stages
    assert part.train.fingerprint == whole.train.fingerprint
    assert len(pair_set(part.test.positives) & pair_set(whole.test.positives)) == 5


@pytest.mark.parametrize(
    ("held_out", "targets"),
    [(133_489, None), (268_435, None), (268_436, 100_000)],  # The first is that of ogbl-ddi.
)
def test_only_an_official_split_that_passes_the_limit_gets_a_subset(held_out, targets):
    graph = Graph.of(1000, random_graph().edges)
    edges = graph.edges[:, :1].expand(2, held_out)
    dataset = Dataset(graph, official=Official(graph, {"valid": edges, "test": edges}, "mrr"))
    assert HeartSplit(dataset).protocol.get("targets") == targets


def test_a_subset_cannot_be_asked_of_files():
    write_folder()
    with pytest.raises(LPBenchError, match=r"split\.targets"):
        HeartSplit(DATASET, files=".", targets=5)
