"""LinkPredictor on hidden edges, and its suggestions beside those of implicit's ALS."""

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from benchmarks.common import as_graph, load, pivot, report, timed, yardstick
from benchmarks.links import PLAIN
from skembed.link_prediction import LinkPredictor, NodePairs, top_links

USER_ITEM = ("lastfm-user-item", "gowalla")


def pair_score(name):
    graph, data = load(name)
    model = LinkPredictor().fit(graph)
    protocol = yardstick.pair_auc if name in PLAIN else yardstick.hard_mrr
    return protocol(lambda pairs: model.decision_function(NodePairs(graph, pairs)), data)


def ours(data, n_users):
    graph = as_graph(data)
    best = top_links(LinkPredictor().fit(graph), graph, range(n_users), k=20)
    return best.target.to_numpy().reshape(n_users, 20)


def als(data, n_users):
    from implicit.als import AlternatingLeastSquares

    ratings = sp.csr_matrix(data.adjacency[:n_users, n_users:])
    with threadpool_limits(1, "blas"):  # as implicit asks; it has threads of its own
        model = AlternatingLeastSquares(128, regularization=100, alpha=20, random_state=0)
        model.fit(ratings, show_progress=False)
        return n_users + model.recommend(np.arange(n_users), ratings, N=20)[0]


def main():
    names = (*PLAIN, "citeseer-heart")
    records = [("LinkPredictor", name, pair_score(name)) for name in names]
    report("predictor", pivot(records, "method", names))
    records = []
    for name in USER_ITEM:
        data = load(name)[1]
        n_users = np.count_nonzero(data.node_types == data.node_types[0])
        for method, suggest in ("LinkPredictor", ours), ("implicit's ALS", als):
            items, seconds = timed(suggest, data, n_users)
            recall = yardstick.recall_at_20(items.__getitem__, data)
            records.append((method, name, f"{recall:.3f}, {seconds:.1f} s"))
    report("suggestions", pivot(records, "method", USER_ITEM))
