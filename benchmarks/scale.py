"""Every estimator at its defaults on a million nodes and ten million edges."""

import pandas as pd

from benchmarks.common import (
    METHODS,
    alone,
    as_graph,
    make,
    peak_gibibytes,
    report,
    timed,
    yardstick,
)

N_NODES = 1_000_000


def measure(method):
    def embed(data):
        return make(method).fit_transform(as_graph(data))

    embed(yardstick.planted(1000))
    tenth = timed(embed, yardstick.planted(N_NODES // 10))[1]
    data = yardstick.planted(N_NODES)
    embedding, seconds = timed(embed, data)
    return {
        "method": method,
        "seconds": round(seconds),
        "times a tenth of the nodes": f"{seconds / tenth:.1f}",
        "peak GiB": f"{peak_gibibytes():.1f}",
        "Micro-F1": yardstick.micro_f1(embedding[:20_000], data.labels[:20_000], repeats=1),
    }


def main():
    report("scale", pd.DataFrame([alone(measure, method) for method in METHODS]))
