"""An embedding and the neighbour features under gradient boosting, on nodes and on events."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_union

from benchmarks.common import load, side_by_side
from benchmarks.peers import neighbour_means
from benchmarks.reporting import pivot, report
from benchmarks.scoring import TABLES, plain_score
from skembed import DANE, DiffusionEmbedding, Graph
from skembed.evaluation import classification_scores
from skembed.preprocessing import NeighborFeatures, NeighborTargetEncoder, NodeEncoder

ENDS = ["source", "target"]


def on_nodes(name):
    graph = load(name).graph
    union = make_union(DANE(n_components=64), NeighborFeatures(), NeighborTargetEncoder())
    return [
        ("the union", name, plain_score(graph, name, union, trees=True)),
        ("neighbour means", name, plain_score(neighbour_means(graph), name, trees=True)),
    ]


def aggregates(past, rows):
    """Return the count, mean and least of the ratings that each end gave and got."""
    tables = [past.groupby(end).rating.agg(["count", "mean", "min"]) for end in ENDS]
    return np.hstack([table.reindex(rows[end]).to_numpy() for end in ENDS for table in tables])


def on_events():
    """Predict a negative rating. 60 % of the events make the graph, 20 % train and 20 % test."""
    ratings = load("bitcoin-otc").edges
    first, second = ratings.time.quantile([0.6, 0.8])
    later = ratings[ratings.time >= first].reset_index(drop=True)
    train, test = later[later.time < second], later[later.time >= second]

    def score(*parts):
        model = HistGradientBoostingClassifier(max_depth=3, max_iter=30, early_stopping=False)
        options = {"classifier": model, "split": (train.index, test.index)}
        return classification_scores(np.vstack(parts), later.rating < 0, **options).auc.item()

    pasts = [ratings[ratings.time < time] for time in (first, second)]
    graphs = [Graph.from_edges(past, time="time", edge_attributes=["rating"]) for past in pasts]
    yield "aggregates by hand", score(*map(aggregates, pasts, (train, test)))
    for features in NeighborFeatures(), DiffusionEmbedding(n_components=32):
        encoder = NodeEncoder(features, graphs[0])
        X_train = encoder.fit_transform(train[ENDS])
        X_test = encoder.set_params(graph=graphs[1]).transform(test[ENDS])
        yield type(features).__name__, score(X_train, X_test)


def trees():
    results = side_by_side(on_nodes, [(name,) for name in TABLES])
    report("trees", pivot([record for result in results for record in result], "method", TABLES))


def events():
    report("events", pd.DataFrame(on_events(), columns=["features", "AUC"]))
