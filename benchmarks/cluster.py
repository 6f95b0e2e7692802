"""Three million nodes on two Dask workers that are capped at 2 GiB, less than the vectors take."""

import tempfile
from pathlib import Path

import pandas as pd
import pyarrow.dataset
from distributed import Client, LocalCluster

import skembed
from benchmarks import planted
from benchmarks.common import alone, make, peak_gibibytes, timed
from benchmarks.reporting import report
from skembed.distributed import write_embedding

N_NODES = 3_000_000
METHODS = ("DiffusionEmbedding", "DANE")


def store_graph(folder):
    planted.store(N_NODES, folder)
    skembed.save(skembed.Graph(*planted.read(folder)), folder / "graph.skembed")


def measure(method, folder):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        tempfile.TemporaryDirectory(dir=folder) as out,
        LocalCluster(2, memory_limit="2GiB", **options) as local,
        Client(local) as client,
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
        vectors = pyarrow.dataset.dataset(path).head(planted.N_SCORED).to_pandas().set_index("id")
    return row | {"F1": planted.micro_f1(vectors.to_numpy(), folder)}


def cluster():
    with tempfile.TemporaryDirectory() as name:
        alone(store_graph, Path(name))
        rows = [alone(measure, method, Path(name)) for method in METHODS]
    report("cluster", pd.DataFrame(rows), digits=1)
