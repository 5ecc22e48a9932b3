"""Teachers and baselines, which a job fits beside its own model."""

import pytest
from graphs import as_pyg, communities

import lp_bench
from lp_bench.runs.training import selection

GRAPH = as_pyg(communities())
QUICK = {"trainer": {"max_epochs": 4}}


def test_each_companion_is_stored_under_its_own_name_with_its_own_time():
    student = lp_bench.train("llp", GRAPH, teacher="gcn", beside=["teacher", "gcn"], **QUICK)
    assert student.teacher == "gcn"
    for name in ("teacher", "gcn"):
        assert student.beside[name]["summary"] == lp_bench.train(name, GRAPH, **QUICK).summary
    from_cache = lp_bench.train("cn", GRAPH, beside=["gcn"], **QUICK)
    [first], [again] = student.beside["gcn"]["runs"], from_cache.beside["gcn"]["runs"]
    assert again["seconds"]["fit"] == first["seconds"]["fit"] > 0


def test_an_interrupted_teacher_goes_on_from_its_checkpoint(monkeypatch):
    validate = selection.Selection.validate
    epochs = []

    def interrupted_once(self, *arguments):
        epochs.append(self.epochs)
        self.next_save = 0
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return validate(self, *arguments)

    whole = lp_bench.train("teacher", GRAPH, **QUICK)
    monkeypatch.setattr(selection.Selection, "validate", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        lp_bench.train("cn", GRAPH, beside=["teacher"], **QUICK)
    resumed = lp_bench.train("cn", GRAPH, beside=["teacher"], **QUICK)
    assert epochs == [1, 2, 3, 3, 4]
    assert resumed.beside["teacher"]["summary"] == whole.summary
