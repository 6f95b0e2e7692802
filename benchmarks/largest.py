"""Ten million nodes in memory. It needs a machine with 24 GiB."""

import tempfile

import pandas as pd

from benchmarks import planted
from benchmarks.common import alone, make, peak_gibibytes, timed
from benchmarks.reporting import report
from skembed import Graph

N_NODES = 10_000_000


def measure(folder):
    graph = Graph(*planted.read(folder))
    vectors, seconds = timed(make("DiffusionEmbedding").fit_transform, graph)
    return {
        "method": "DiffusionEmbedding",
        "seconds": round(seconds),
        "peak GiB": peak_gibibytes(),
        "F1": planted.micro_f1(vectors, folder),
    }


def largest():
    with tempfile.TemporaryDirectory() as folder:
        alone(planted.store, N_NODES, folder)
        report("largest", pd.DataFrame([alone(measure, folder)]), digits=1)
