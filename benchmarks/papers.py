"""Our defaults without each of their parts, under each paper's own protocol."""

from benchmarks.common import make, side_by_side
from benchmarks.protocols import PROTOCOLS
from benchmarks.reporting import pivot, report

COMMON = {"default": {}, "untrained": {"max_epochs": 0}}


def without(*terms):
    return {f"{term}_weight": 0 for term in terms}


# Each method's graphs and settings.
STUDIES = {
    "DANE": (
        ("cora", "blogcatalog"),
        {f'`negatives="{kind}"`': {"negatives": kind} for kind in ("importance", "random", "all")}
        | {
            f"no {term} loss": without(term)
            for term in ("high_order", "attribute", "first_order", "agreement")
        },
    ),
    "SANRL": (
        ("cora", "citeseer"),
        {"no aggregation": {"aggregate": False}, "no skip-gram": without("skip_gram")},
    ),
    "MVCDNE": (
        ("citeseer", "cora"),
        {"EB": {"variant": "encoder"}, "no cross-view loss": without("cross_view")},
    ),
    "DMGI": (
        ("acm", "imdb"),
        {
            "attention": {"aggregation": "attention"},
            "with labels": {"semi_supervised": True},
            "max readout": {"readout": "max"},
            "no consensus": without("consensus", "corruption"),
            "no second consensus term": without("corruption"),
        },
    ),
}


def measure(method, parameters, name):
    scores = [protocol(make(method, **parameters), name) for protocol in PROTOCOLS[method]]
    return " / ".join(f"{value:.3f}" for some in scores for value in some.values())


def papers():
    for method, (graphs, settings) in STUDIES.items():
        settings = COMMON | settings
        cells = [(row, name) for row in settings for name in graphs]
        values = side_by_side(measure, [(method, settings[row], name) for row, name in cells])
        records = [(*cell, value) for cell, value in zip(cells, values, strict=True)]
        report(f"ablations {method.lower()}", pivot(records, "setting", graphs))
