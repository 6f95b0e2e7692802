"""Every estimator at its defaults on a million nodes, beside release 0.2.0."""

import json
import os
import subprocess
import sys
import tempfile

import pandas as pd

from benchmarks.common import (
    ATTRIBUTE_METHODS,
    METHODS,
    ROOT,
    as_graph,
    make,
    peak_gibibytes,
    report,
    timed,
    yardstick,
)

RELEASE = "8ebb7d0"


def measure(method, n_nodes):
    def embed(data):
        return make(method).fit_transform(as_graph(data))

    embed(yardstick.planted(1000))
    data = yardstick.planted(n_nodes)
    embedding, seconds = timed(embed, data)
    f1 = yardstick.micro_f1(embedding[:20_000], data.labels[:20_000], repeats=1)
    return {"seconds": seconds, "peak GiB": peak_gibibytes(), "Micro-F1": f"{f1:.3f}"}


def measure_in(folder, method, n_nodes=1_000_000):
    """Measure the skembed of a folder, in a new process."""
    script = "from benchmarks.scale import *; print(json.dumps(measure(*json.loads(sys.argv[1]))))"
    command = [sys.executable, "-c", script, json.dumps([method, n_nodes])]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    return json.loads(subprocess.check_output(command, cwd=folder, env=env))


def main():
    rows = []
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", RELEASE, "skembed"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        for method in METHODS:
            earlier = measure_in(release, method) if method in ATTRIBUTE_METHODS else {}
            earlier = {f"0.2.0: {name}": value for name, value in earlier.items()}
            rows.append({"method": method} | measure_in(ROOT, method) | earlier)
    report("scale", pd.DataFrame(rows), digits=1)
