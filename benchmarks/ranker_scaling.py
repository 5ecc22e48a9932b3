"""The ranker's CPU time on generated graphs, as the edges and the nodes grow tenfold."""

import tempfile
import time

import pandas as pd
from graphs import generated
from tables import table
from timing import median_seconds

import lp_bench

if __name__ == "__main__":
    row = table(["Edges", "Nodes", "Training job s", "Top 10 for all nodes s", "For one node ms"])
    for links in (100_000, 1_000_000):
        graph = generated(links, features=0).graph
        edges = pd.DataFrame(graph.edges.T.numpy(), columns=["source", "target"])
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            result = lp_bench.train("ranker", edges, metrics=["auc"], beside=[], out=folder)
            trained = time.process_time()
            predictor = lp_bench.load(result)
            predictor.top_k(k=10)
            listed = time.process_time()
        nodes = predictor.names.all
        one = 1000 * median_seconds(lambda p=predictor, node=nodes[0]: p.top_k([node], k=10))
        seconds = (f"{trained - start:.0f}", f"{listed - trained:.0f}")
        row(f"{links:,}", f"{len(nodes):,}", *seconds, f"{one:.0f}")
