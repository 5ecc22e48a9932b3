import pytest
from graphs import communities

from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import (
    RandomSplit,
)
from lp_bench.data.splits.stages import check_leaks
from lp_bench.graph import Stage


@pytest.mark.parametrize(
    "fault", ["training graph", "test message graph", "are test negatives", "are edges"]
)
def test_the_leak_check_sees_reversed_pairs(fault):
    stages = RandomSplit(Dataset(communities())).stages
    valid, test, _ = stages
    wrong = {
        "training graph": Stage(test.graph, valid.graph.edges[:, :1].flip(0), test.negatives),
        "test message graph": Stage(communities(), test.positives.flip(0), test.negatives),
        "are test negatives": Stage(test.graph, test.positives, valid.negatives.flip(0)),
        "are edges": Stage(test.graph, test.positives, test.positives.flip(0)),
    }
    with pytest.raises(LPBenchError, match=fault):
        check_leaks(stages._replace(test=wrong[fault]))
