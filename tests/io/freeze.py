"""Store samples of what the installed release saves and pickles: python freeze.py FOLDER [KIND ...]

Run it once for each new format or release, for all kinds of graph or for those whose form has
changed. `test_stored.py` holds later releases to the samples.
"""

import copy
import pickle
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import skembed
from skembed import Graph
from skembed.datasets import make_graph
from skembed.link_prediction import (
    EdgeEmbedder,
    LinkPredictor,
    NodePairs,
    PairFeatures,
    split_edges,
)
from skembed.preprocessing import (
    NeighborFeatures,
    NeighborTargetEncoder,
    NodeAttributes,
    NodeEncoder,
)

N_OLD, N_NEW = 36, 4
ATTRIBUTED = ["DiffusionEmbedding", "DANE", "SANRL", "MVCDNE", "DMGI"]
ESTIMATORS = [*ATTRIBUTED, "Node2Vec", "Asp2Vec"]
PLAIN_KINDS = ["ordinary", "multiplex", "bare", "table"]
TABLE_KINDS = ["shop", "undirected", "appended"]
VARIANTS = [
    *(("ordinary", name, "sharpening", 2.0) for name in ("DiffusionEmbedding", "DANE")),
    *(("ordinary", name, "inductive", True) for name in ("SANRL", "MVCDNE", "Node2Vec")),
    ("ordinary", "DiffusionEmbedding", "structure_weight", 0.5),
    ("ordinary", "DiffusionEmbedding", "smoothing", 0),
    ("ordinary", "SANRL", "aggregate", False),
    ("ordinary", "SANRL", "self_weight", 1),
    ("ordinary", "MVCDNE", "variant", "encoder"),
    ("ordinary", "DMGI", "semi_supervised", True),
    ("multiplex", "DMGI", "aggregation", "attention"),
    ("multiplex", "DMGI", "self_weight", 3),
    # These are wide enough for the blocks beside the codes.
    *((kind, "DiffusionEmbedding", "n_components", 48) for kind in ("multiplex", "bare", "table")),
    ("events", "DANE", "n_components", 48),
    ("table", "SANRL", "n_components", 96),
]


def small(name, **parameters):
    estimator = getattr(skembed, name)(n_components=6)
    known = estimator.get_params()
    sizes = {"rank": 8, "walk_length": 10} | {k: (5,) for k in known if "hidden_layers" in k}
    return estimator.set_params(**{k: v for k, v in sizes.items() if k in known} | parameters)


def table(y):
    rng = np.random.default_rng(0)
    columns = {
        "age": np.where(rng.random(len(y)) < 0.1, np.nan, 30 + 9 * y + rng.normal(0, 3, len(y))),
        "visits": rng.poisson(0.3 + 0.3 * y),
        "city": np.array(["Oslo", "Rome", "Lima"])[y],
        "paid": np.where(rng.random(len(y)) < 0.5, "yes", "no"),
        "plan": pd.Categorical(rng.integers(1, 3, len(y))),
        "seen": pd.Timestamp("2026-01-05") + pd.to_timedelta(rng.integers(10**7, size=len(y)), "s"),
    }
    return pd.DataFrame(columns)


def shop(y, n):
    """Return a typed, timed graph with every kind of column. The first eight nodes are items."""
    rng, numbers = np.random.default_rng(0), np.arange(len(y))
    users = table(y).assign(
        id=numbers,
        size=pd.Categorical.from_codes(y, ["small", "medium", "large"]),
        income=[f"{20 + node}.500,25" for node in numbers],
        member=np.where(y == 1, "yes", ""),
        wait=pd.to_timedelta(numbers, "min"),
        blank=None,
    )
    items = pd.DataFrame({"id": range(8), "about": ["Red hat", "red scarf", None, "blue hat"] * 2})
    items["tags"], items["shape"] = [["new"], [], ["sale", "new"], None] * 2, [[0.5, 2.0]] * 8
    orders = pd.DataFrame({"user": np.repeat(numbers[8:], 3)})
    orders = orders.assign(
        item=rng.integers(8, size=len(orders)),
        how=rng.choice(["buy", "view"], len(orders)),
        count=rng.integers(1, 4, len(orders)),
        when=pd.date_range("2026-03-01", periods=len(orders), freq="7h", tz="Europe/Oslo"),
        due=pd.date_range("2026-05-01", periods=len(orders), freq="61min"),
        via=rng.choice(["app", "web"], len(orders)),
        note=rng.choice(["too late", "on time"], len(orders)),
        gift=rng.random(len(orders)) < 0.3,
    )
    return Graph.from_edges(
        orders[orders.user < n],
        {"item": items, "user": users[8:n]},
        source="user",
        target="item",
        source_type="user",
        target_type="item",
        layer="how",
        weight="count",
        time="when",
        edge_attributes=["due", "via", "note", "gift"],
        attributes=[name for name in [*users, *items] if name != "id"],
        text=["about", "note"],
    )


def graphs():
    """Return the labels, and for each kind a graph and the same with a few more nodes."""
    options = {"n_classes": 3, "n_attributes": 10, "attribute_signal": 1.0, "mean_degree": 6}
    whole, y = make_graph(N_OLD + N_NEW, homophily={"calls": 0.9, "mail": 0.5}, **options)
    values = whole.attributes.toarray()
    values[:, 4:] = values[:, 4:] > 0.8

    def build(kind, n):
        layers = {name: layer[:n, :n] for name, layer in whole.layers.items()}
        ids = [f"n{i}" for i in range(n)]
        if kind == "multiplex":
            return Graph(None, values[:n], layers, node_ids=ids)
        if kind == "shop":
            return shop(y, n)
        if kind == "appended":  # 0.3.0 put the column of a new category after all others
            first = Graph(layers["calls"][:30, :30], table(y)[:30], node_ids=ids[:30])
            ends = np.column_stack(layers["calls"].nonzero())
            grown = first.add_nodes(table(y)[30:n].assign(city="Kyiv"), node_ids=ids[30:])
            return grown.add_edges(np.array(ids)[ends[ends.max(axis=1) >= 30]])
        if kind in ("events", "undirected"):
            ends = np.column_stack(sp.triu(layers["calls"]).nonzero())
            edges = pd.DataFrame(np.array(ids)[ends], columns=["source", "target"])
            edges = edges.assign(when=ends.max(axis=1), amount=ends[:, 0] - 9.5)
            nodes = pd.DataFrame({"id": ids, "bio": np.array(["red fox", "hen", "red"])[y[:n]]})
            options = {"time": "when", "edge_attributes": ["amount"], "text": ["bio"]}
            direction = {"directed": False} if kind == "undirected" else {}
            return Graph.from_edges(edges, nodes, **options, **direction)
        attributes = {"ordinary": values[:n], "bare": None, "table": table(y)[:n]}[kind]
        return Graph(layers["calls"], attributes, node_ids=ids)

    kinds = (*PLAIN_KINDS, "events", *TABLE_KINDS)
    return y, {kind: (build(kind, N_OLD), build(kind, N_OLD + N_NEW)) for kind in kinds}


def new_pairs(grown):
    return NodePairs(grown, zip(grown.node_ids[N_OLD:], grown.node_ids[:N_NEW], strict=True))


def output(model, graph):
    """Return what any stored model makes of a graph."""
    if isinstance(model, NodeEncoder):
        return model.set_params(graph=graph).transform([[node] for node in graph.node_ids])
    if isinstance(model, EdgeEmbedder | LinkPredictor | PairFeatures):
        graph = new_pairs(graph)
    return model.predict_proba(graph) if hasattr(model, "classes_") else model.transform(graph)


def main(folder, kinds):
    y, by_kind = graphs()
    expected = {}

    def store(name, thing, result=None, saved=True):
        if kinds and name.partition("-")[0] not in kinds:
            return
        if saved:
            skembed.save(thing, folder / f"{name}.skembed")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing))
        if result is not None:
            expected[name] = result

    for kind, (_, grown) in by_kind.items():
        store(kind, grown)
    cases = [(kind, name, {}) for kind in PLAIN_KINDS for name in ESTIMATORS]
    for kind, name, options in cases + [(k, n, {key: value}) for k, n, key, value in VARIANTS]:
        old, grown = by_kind[kind]
        seen = grown[:N_OLD] if "inductive" in options else old
        fitted = small(name, **options).fit(seen, y[:N_OLD])
        store("-".join([kind, name, *options]), fitted, fitted.transform(grown))

    for kind, name in product(["ordinary", "shop"], [*ATTRIBUTED[1:], "Asp2Vec"]):
        old, grown = by_kind[kind]
        fitted = getattr(skembed, name).as_published(n_components=6, max_epochs=2)
        layers = {key: (5,) for key in fitted.get_params() if "hidden_layers" in key}
        fitted.set_params(**layers).fit(old)
        store(f"{kind}-{name}-published", fitted, fitted.transform(grown))

    old, grown = by_kind["table"]
    attributes = NodeAttributes().fit(old)
    store("table-NodeAttributes", attributes, attributes.transform(grown))
    old, grown = by_kind["ordinary"]
    edges = EdgeEmbedder(small("DiffusionEmbedding")).fit(*split_edges(old))
    store("ordinary-EdgeEmbedder", edges, edges.transform(new_pairs(grown)))
    pipeline = make_pipeline(small("DANE"), LogisticRegression()).fit(old, y[:N_OLD])
    store("ordinary-Pipeline", pipeline, pipeline.predict_proba(grown), saved=False)
    old, grown = by_kind["events"]
    for name, model in {
        "NeighborFeatures": NeighborFeatures().fit(old),
        "NeighborTargetEncoder": NeighborTargetEncoder().fit(old, y[:N_OLD]),
        "NodeEncoder": NodeEncoder(small("SANRL"), old).fit([["n0"]]),
        "PairFeatures": PairFeatures().fit(*split_edges(old)),
        "LinkPredictor": LinkPredictor(small("DiffusionEmbedding")).fit(old),
        "SANRL-aligned": small("SANRL").fit(old).align_to(small("DMGI").fit(old)),
    }.items():
        store(f"events-{name}", model, output(copy.copy(model), grown))
    for kind in TABLE_KINDS:
        old, grown = by_kind[kind]
        for model in (
            NodeAttributes(),
            NeighborFeatures(),
            small("SANRL", n_components=48),
            LinkPredictor(small("DiffusionEmbedding")),
        ):
            store(f"{kind}-{type(model).__name__}", model.fit(old), output(model, grown))
    store("unfitted", small("DANE", smoothing=3))
    np.savez_compressed(folder / "expected.npz", **expected)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    main(Path(sys.argv[1]), sys.argv[2:])
