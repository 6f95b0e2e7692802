"""What training adds to each neural method's defaults, as the mean over graphs."""

import numpy as np

from benchmarks.common import ATTRIBUTE_METHODS, load, make, side_by_side
from benchmarks.reporting import pivot, report
from benchmarks.scoring import TABLES, WORDS, score

GROUPS = {"words": WORDS, "tables": TABLES}


def measure(method, group):
    def mean(**parameters):
        embed = make(method, **parameters).fit_transform
        return f"{np.mean([score(embed(load(name).graph), name) for name in GROUPS[group]]):.3f}"

    untrained = [] if method == "DiffusionEmbedding" else [mean(max_epochs=0)]
    return method, group, " / ".join([*untrained, mean()])


def training():
    records = side_by_side(measure, [(m, group) for m in ATTRIBUTE_METHODS for group in GROUPS])
    report("training", pivot(records, "method", GROUPS))
