"""An embedding and the neighbour features under gradient boosting, on nodes and on events."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_union

from benchmarks.common import load, pivot, report, side_by_side, yardstick
from benchmarks.tables import GRAPHS
from skembed import DANE, DiffusionEmbedding, Graph
from skembed.preprocessing import NeighborFeatures, NeighborTargetEncoder, NodeEncoder

ENDS = ["source", "target"]


def on_nodes(name):
    graph, data = load(name)
    union = make_union(DANE(n_components=64), NeighborFeatures(), NeighborTargetEncoder())
    return [
        ("the union", name, yardstick.user_score(graph, data, union, trees=True)),
        ("neighbour means", name, yardstick.user_score(yardstick.by_hand(data), data, trees=True)),
    ]


def aggregates(past, rows):
    """Return the count, mean and least of the ratings that each end gave and got."""
    tables = [past.groupby(end).rating.agg(["count", "mean", "min"]) for end in ENDS]
    return np.hstack([table.reindex(rows[end]).to_numpy() for end in ENDS for table in tables])


def on_events():
    """Predict a negative rating. 60 % of the events make the graph, 20 % train and 20 % test."""
    data = yardstick.load("bitcoin-otc")
    events = pd.DataFrame(data.event_pairs, columns=ENDS)
    events = events.assign(time=data.event_time, rating=data.event_rating)
    graph = Graph.from_edges(events, time="time", edge_attributes=["rating"])
    first, second = events.time.quantile([0.6, 0.8])
    train, test = (
        events[(events.time >= first) & (events.time < second)],
        events[events.time >= second],
    )

    def score(X_train, X_test):
        trees = HistGradientBoostingClassifier(max_depth=3, max_iter=30, early_stopping=False)
        odds = trees.fit(X_train, train.rating < 0).predict_proba(X_test)[:, 1]
        return average_precision_score(test.rating < 0, odds)

    yield "the share of negative ratings", np.mean(test.rating < 0)
    pasts = (events[events.time < time] for time in (first, second))
    yield "aggregates for each account", score(*map(aggregates, pasts, (train, test)))
    embedding = DiffusionEmbedding(n_components=32)
    for name, features in {
        "DiffusionEmbedding": embedding,
        "NeighborFeatures, as in the guide": NeighborFeatures(),
        "both": make_union(embedding, NeighborFeatures()),
    }.items():
        encoder = NodeEncoder(features, graph.before(first))
        X_train = encoder.fit_transform(train[ENDS])
        yield (
            name,
            score(X_train, encoder.set_params(graph=graph.before(second)).transform(test[ENDS])),
        )


def main():
    results = side_by_side(on_nodes, [(name,) for name in GRAPHS])
    report("trees", pivot([record for result in results for record in result], "features", GRAPHS))
    report("events", pd.DataFrame(on_events(), columns=["features", "average precision"]))
