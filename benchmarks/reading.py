"""Time and peak memory of reading a large edge list, beside pyarrow's bare read plus factorising.

    python benchmarks/reading.py [ROWS]

The file has text ids, and a tenth as many nodes as rows. Each reader runs in a process of its own,
three times, and the fastest run counts. Memory is that of the whole process, imports included.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

ROWS = 10_000_000
REPEATS = 3


def write_edges(path: str, rows: int) -> None:
    rng = np.random.default_rng(0)
    numbers = pa.array(rng.permutation(rows)[: rows // 10]).cast(pa.string())
    names = pc.binary_join_element_wise("user_", numbers, "")
    ends = {end: names.take(rng.integers(len(names), size=rows)) for end in ("source", "target")}
    pyarrow.csv.write_csv(pa.table(ends), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def bare(path: str) -> float:
    start = time.perf_counter()
    table = pyarrow.csv.read_csv(path)
    pa.chunked_array([*table["source"].chunks, *table["target"].chunks]).dictionary_encode()
    return time.perf_counter() - start


def ours(path: str) -> float:
    from lp_bench.data.files.edges import load

    start = time.perf_counter()
    load(path)
    return time.perf_counter() - start


def in_a_process(*words: str) -> str:
    command = [sys.executable, __file__, *words]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compare(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "edges.csv")
        in_a_process("write", path, str(rows))
        seconds = {}
        for reader in ("bare", "ours"):
            seconds[reader], gigabytes = min(
                json.loads(in_a_process(reader, path)) for _ in range(REPEATS)
            )
            print(f"{reader}: {seconds[reader]:.2f} s, {gigabytes:.2f} GB")
    print(f"{rows:,} rows: {seconds['ours'] / seconds['bare']:.2f} times the bare read")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", path, rows]:
            write_edges(path, int(rows))
        case [("bare" | "ours") as reader, path]:
            elapsed = {"bare": bare, "ours": ours}[reader](path)
            peak_kibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(json.dumps([elapsed, peak_kibibytes * 1024 / 1e9]))
        case words:
            compare(int(words[0]) if words else ROWS)
