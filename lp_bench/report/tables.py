"""One table per protocol and metric: a cell is the setting that is best on validation."""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from scipy.stats import t as student

from lp_bench.report.candidates import Candidate, best_on_validation
from lp_bench.report.published import Published, published

LEVEL = 0.05
_USUAL_METRICS = {"random": ["auc", "hits@100"], "temporal": ["auc", "hits@100"], "heart": ["mrr"]}


@dataclass
class Cell:
    chosen: Candidate
    tried: int
    values: list[float]
    published: Published | None
    best: bool = False
    #: Tested against the column's best, and not found to differ.
    close: bool = False

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)

    @property
    def std(self) -> float | None:
        return statistics.stdev(self.values) if len(self.values) > 1 else None


class Test(NamedTuple):
    dataset: str
    first: str
    second: str
    pairs: int
    difference: float
    p: float
    p_holm: float = 1.0


@dataclass
class Table:
    protocol: str
    metric: str
    cells: dict[tuple[str, str], Cell]  # By (model, dataset).
    tests: list[Test]

    @property
    def title(self) -> str:
        return f"Test {self.metric}, {self.protocol}"

    @property
    def models(self) -> list[str]:
        return sorted({model for model, _ in self.cells})

    @property
    def datasets(self) -> list[str]:
        return sorted({dataset for _, dataset in self.cells})


def make_tables(candidates: list[Candidate], metrics: list[str] | None = None) -> list[Table]:
    groups: dict[str, dict[tuple[str, str], list[Candidate]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for candidate in candidates:
        groups[candidate.protocol][candidate.model, candidate.dataset].append(candidate)
    tables = []
    for protocol, rivals in sorted(groups.items()):
        chosen = {key: best_on_validation(settings) for key, settings in rivals.items()}
        for metric in metrics or _metrics_for(list(chosen.values())):
            cells = {
                key: Cell(best, len(rivals[key]), values, published(best, metric))
                for key, best in chosen.items()
                if (values := best.values(metric))
            }
            if cells:
                tables.append(table := Table(protocol, metric, cells, []))
                for dataset in table.datasets:
                    table.tests += _compare(
                        dataset, {m: c for (m, d), c in cells.items() if d == dataset}, metric
                    )
    return tables


def _metrics_for(candidates: list[Candidate]) -> list[str]:
    monitors = sorted({c.result["monitor"] for c in candidates})
    found = {name for c in candidates for run in c.runs.values() for name in run["test"]}
    extra = sorted(filter(lambda name: name.startswith(("recall", "ndcg")), found))
    return list(
        dict.fromkeys([*_USUAL_METRICS.get(candidates[0].result["split"], []), *monitors, *extra])
    )


def _compare(dataset: str, column: dict[str, Cell], metric: str) -> list[Test]:
    """Paired t-tests between all models of a column, on the splits they share, with Holm's correction."""
    by_split = {
        model: {
            (seed, run["split_hash"]): run["test"][metric] for seed, run in cell.chosen.runs.items()
        }
        for model, cell in column.items()
    }
    tests = []
    for first, second in combinations(sorted(column), 2):
        a, b = by_split[first], by_split[second]
        gaps = [a[split] - b[split] for split in a if split in b]
        # Untrained models on a fixed split only repeat one measurement, so there is nothing to test.
        if len(gaps) > 1 and (len({digest for _, digest in a}) > 1 or len(set(gaps)) > 1):
            mean, error = statistics.fmean(gaps), statistics.stdev(gaps) / len(gaps) ** 0.5
            p = 2 * student.sf(abs(mean) / error, len(gaps) - 1) if error else float(not mean)
            tests.append(Test(dataset, first, second, len(gaps), mean, float(p)))
    corrected, floor = [], 0.0
    for place, test in enumerate(sorted(tests, key=lambda test: test.p)):
        floor = min(max(floor, test.p * (len(tests) - place)), 1.0)
        corrected.append(test._replace(p_holm=floor))
    leader = max(column, key=lambda model: column[model].mean)
    column[leader].best = len(column) > 1
    for test in corrected:
        if leader in (test.first, test.second):
            column[test.second if leader == test.first else test.first].close = test.p_holm >= LEVEL
    return corrected
