"""Ten million nodes in memory. It needs a machine with 24 GiB."""

import pandas as pd

from benchmarks.common import ROOT, report
from benchmarks.scale import measure_in


def main():
    row = {"method": "DiffusionEmbedding"} | measure_in(ROOT, "DiffusionEmbedding", 10_000_000)
    report("largest", pd.DataFrame([row]), digits=1)
