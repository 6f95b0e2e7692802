"""Every estimator at its defaults on a million nodes, beside release 0.2.0."""

import json
import os
import subprocess
import sys
import tempfile

import pandas as pd

from benchmarks import planted
from benchmarks.common import ATTRIBUTE_METHODS, METHODS, alone, make, peak_gibibytes, timed
from benchmarks.reporting import ROOT, report
from skembed import Graph

RELEASE = "8ebb7d0"


def measure(method, folder):
    def embed(adjacency, attributes):
        return make(method).fit_transform(Graph(adjacency, attributes))

    embed(*planted.generate(1000)[:2])
    vectors, seconds = timed(embed, *planted.read(folder))
    return {
        "seconds": seconds,
        "peak GiB": peak_gibibytes(),
        "F1": planted.micro_f1(vectors, folder),
    }


def measure_in(source, method, folder):
    """Measure the skembed that is in the folder ``source``, in a new process."""
    script = "from benchmarks.scale import *; print(json.dumps(measure(*sys.argv[1:])))"
    command, env = [sys.executable, "-c", script, method, folder], {"PYTHONPATH": str(ROOT)}
    return json.loads(subprocess.check_output(command, cwd=source, env=os.environ | env))


def scale():
    rows = []
    with tempfile.TemporaryDirectory() as release, tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "skembed"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        alone(planted.store, 1_000_000, folder)
        for method in METHODS:
            earlier = measure_in(release, method, folder) if method in ATTRIBUTE_METHODS else {}
            earlier = {f"0.2.0: {name}": value for name, value in earlier.items()}
            rows.append({"method": method} | measure_in(ROOT, method, folder) | earlier)
    report("scale", pd.DataFrame(rows), digits=1)
