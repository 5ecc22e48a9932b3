"""A small graph with awkward node names, as the tables that a user would bring."""

import numpy as np
import pandas as pd
from graphs import communities

NAMES = np.array(["007", "NA", "Zoë", "=1+1", "a, b", "1e3", *(f"n{i}" for i in range(6, 120))])
GRAPH = communities()
EDGES = pd.DataFrame(NAMES[GRAPH.edges.T], columns=["source", "target"])
NODES = pd.DataFrame(
    {"node": NAMES, "group": [f"g{i % 6}" for i in range(120)], "size": np.arange(120) % 7}
)
QUICK = {"trainer": {"max_epochs": 30}, "hidden": 16, "beside": []}


def table(path):
    return pd.read_csv(path, dtype={"source": str, "target": str}, keep_default_na=False)
