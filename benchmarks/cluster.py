"""Three million nodes on two Dask workers that are capped at 2 GiB, less than the vectors take."""

import tempfile
from pathlib import Path

import pandas as pd
import pyarrow.dataset
from distributed import Client, LocalCluster

import skembed
from benchmarks.common import alone, as_graph, make, peak_gibibytes, report, timed, yardstick
from skembed.distributed import write_embedding

N_NODES, N_SCORED = 3_000_000, 20_000
METHODS = ("DiffusionEmbedding", "DANE")


def store_graph(path):
    data = yardstick.planted(N_NODES)
    skembed.save(as_graph(data), path)
    return data.labels[:N_SCORED]


def measure(method, folder, labels):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        tempfile.TemporaryDirectory(dir=folder) as out,
        LocalCluster(2, memory_limit="2GiB", **options) as cluster,
        Client(cluster) as client,
    ):
        workers, path = set(client.nthreads()), Path(out, "vectors.parquet")
        seconds = timed(write_embedding, make(method), folder / "graph.skembed", path)[1]
        row = {
            "method": method,
            "seconds": round(seconds),
            "a worker's peak GiB": max(client.run(peak_gibibytes).values()),
            "the caller's": peak_gibibytes(),
            "restarted workers": len(workers - set(client.nthreads())),
        }
        vectors = pyarrow.dataset.dataset(path).head(N_SCORED).to_pandas().set_index("id")
    return row | {"Micro-F1": f"{yardstick.micro_f1(vectors.to_numpy(), labels, repeats=1):.3f}"}


def main():
    with tempfile.TemporaryDirectory() as name:
        labels = alone(store_graph, Path(name, "graph.skembed"))
        rows = [alone(measure, method, Path(name), labels) for method in METHODS]
    report("cluster", pd.DataFrame(rows), digits=1)
