"""Stored files are refused when they are damaged, and never run code."""

import json
import runpy
from pathlib import Path

import pytest
import torch
from graphs import as_pyg, communities

import lp_bench
from lp_bench import LPBenchError
from lp_bench.storage.formats import CACHE, MODEL
from lp_bench.storage.tensors import load_tensors, save_tensors


def test_a_model_file_cannot_make_code_run(monkeypatch):
    path = lp_bench.train("cn", "cora").model_path
    Path("payload.py").write_text("open('ran', 'w').close()")
    monkeypatch.syspath_prepend(Path.cwd())
    tensors, header = load_tensors(path, MODEL)
    save_tensors(
        path, tensors, header | {"class": "payload.Model", "plugins": {"payload": ""}}, MODEL
    )
    with pytest.raises(LPBenchError, match="import its module first"):
        lp_bench.load_model(path)
    assert not Path("ran").exists()
    runpy.run_module("payload")  # It would have run, had anything imported it.
    assert Path("ran").exists()


def test_a_file_of_a_later_format_asks_for_an_upgrade():
    result = lp_bench.train("cn", "cora")
    path = result.model_path
    tensors, header = load_tensors(path, MODEL)
    save_tensors(path, tensors, header | {"format": 99}, MODEL)
    with pytest.raises(LPBenchError, match="upgrade lp_bench"):
        lp_bench.load_model(path)
    result.path.write_text(json.dumps(result | {"format": 99}))
    with pytest.raises(LPBenchError, match="upgrade lp_bench"):
        lp_bench.load(result)


def test_a_changed_byte_is_noticed_in_a_model_and_mended_in_the_cache(tmp_path):
    def damage(path):
        content = bytearray(path.read_bytes())
        content[-5] ^= 1
        path.write_bytes(content)

    first = lp_bench.train("ra", as_pyg(communities()), split="heart")
    [entry] = (tmp_path / "cache/heart").iterdir()
    whole = load_tensors(entry, CACHE)[0]
    damage(entry)
    assert lp_bench.train("ra", as_pyg(communities()), split="heart").summary == first.summary
    assert all(
        torch.equal(whole[name], part) for name, part in load_tensors(entry, CACHE)[0].items()
    )
    damage(first.graph_path)
    with pytest.raises(LPBenchError, match="damaged"):
        lp_bench.load(first)


def test_a_cache_that_cannot_be_written_names_its_setting(cli, files, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("LP_BENCH_DATA", "file/cache")
    assert "LP_BENCH_DATA" in cli(*files, "model=ra", "split=heart", fails=True)


def test_features_that_are_all_zero_can_be_saved():
    data = as_pyg(communities())
    data.x = torch.zeros_like(data.x)
    assert lp_bench.load(lp_bench.train("ra", data)).graph.features.nnz == 0
