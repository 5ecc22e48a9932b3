"""Epochs and HeaRT's generator beside the authors' programs, in units that carry between machines.

The authors' figures were measured once, on a 2-core machine, and divided by its unit.
"""

import tempfile
from pathlib import Path

from processes import baseline_epochs, epoch_cost, lp_bench
from tables import table

LLP_CORA = "dataset=cora split.valid=0.05 split.test=0.1 split.valid_edges_at_test=false"


def heart_seconds() -> float:
    with tempfile.TemporaryDirectory() as folder:
        return lp_bench("model=ra split=heart", folder, cache=Path(folder)).checked().seconds


def main() -> None:
    unit = baseline_epochs("citeseer", "gcn")["gcn"][0]
    print(f"One unit, a recipe epoch of gcn on CiteSeer, is {1000 * unit:.0f} ms here.\n")
    row = table(["Job", "Seconds", "Units", "Released units", "× faster"])
    teacher, llp, sncnc = (
        epoch_cost(settings, 20).seconds
        for settings in (
            f"model=teacher {LLP_CORA}",
            f"model=llp {LLP_CORA}",
            "model=sncnc dataset=cora model.batch_size=1152",
        )
    )
    jobs = {
        "`teacher` epoch, Cora": (4.0, teacher),
        "`llp` epoch, Cora": (9.0, llp),
        "`sncnc` epoch, Cora, batches of 1,152": (14, sncnc),
        "HeaRT negatives, PubMed, whole process": (2100, heart_seconds()),
    }
    for name, (released, seconds) in jobs.items():
        units = seconds / unit
        row(name, f"{seconds:.3f}", f"{units:.2f}", released, f"{released / units:.1f}")


if __name__ == "__main__":
    main()
