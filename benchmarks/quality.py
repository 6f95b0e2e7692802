"""Default quality over three seeds: the mean, and the standard deviation in thousandths."""

import numpy as np

from benchmarks.common import ATTRIBUTE_METHODS, load, make, pivot, report, side_by_side, yardstick

SEEDS = range(3)
SINGLE = ("cora", "citeseer", "pubmed", "wiki", "blogcatalog")
NOT_TUNED_ON = ("flickr", "facebook", "coauthor-physics")
MULTIPLEX = ("acm", "imdb", "dblp4057")
BASELINES = ("attributes alone", "smoothed attributes")


def scores(embedding, name):
    data = load(name)[1]
    if name in MULTIPLEX:
        return yardstick.split_micro_f1(embedding, data), yardstick.nmi(embedding, data.labels)
    f1 = yardstick.micro_f1(embedding, data.labels)
    return (f1, yardstick.nmi(embedding, data.labels)) if name in SINGLE[:2] else (f1,)


def measure(method, name):
    graph, data = load(name)
    if method == "baselines":
        pairs = zip(BASELINES, yardstick.baselines(data), strict=True)
        return [(row, name, " / ".join(f"{s:.3f}" for s in scores(e, name))) for row, e in pairs]
    runs = [scores(make(method, random_state=seed).fit_transform(graph), name) for seed in SEEDS]
    cells = (f"{np.mean(run):.3f} ({1000 * np.std(run, ddof=1):.0f})" for run in np.transpose(runs))
    return [(method, name, " / ".join(cells))]


def main():
    for title, methods, names in (
        ("classification", ATTRIBUTE_METHODS, SINGLE),
        ("not_tuned_on", ATTRIBUTE_METHODS, NOT_TUNED_ON),
        ("multiplex", ("DiffusionEmbedding", "DMGI"), MULTIPLEX),
    ):
        results = side_by_side(measure, [(m, n) for m in (*methods, "baselines") for n in names])
        report(title, pivot([record for result in results for record in result], "method", names))
