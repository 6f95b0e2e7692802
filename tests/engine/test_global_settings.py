"""What other libraries let a program set for a whole process, or leave behind in a fork."""

import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

from skembed import Graph, evaluation
from skembed.link_prediction import EdgeEmbedder, split_edges, top_links
from skembed.preprocessing import KNeighborsGraph, NodeAttributes
from tests.helpers import ESTIMATORS, learned, quick

pytestmark = pytest.mark.slow

VARIANTS = ESTIMATORS | {
    "labels": lambda **options: quick(
        "DMGI", semi_supervised=True, aggregation="attention", **options
    ),
    "finished": lambda **options: quick(
        "DiffusionEmbedding", sharpening=1, denoising=1, structure_weight=1, **options
    ),
    "random negatives": lambda **options: quick("DANE", negatives="random", **options),
}


@contextmanager
def unusual_torch():
    torch.set_default_dtype(torch.float64)
    torch.set_default_device("meta")
    try:
        with torch.autocast("cpu"):
            yield
            assert torch.ones(1).device.type == "meta"
            assert torch.is_autocast_enabled("cpu")
            assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_device(None)
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("kind", ["attributed", "tiny and bare", "multiplex"])
@pytest.mark.parametrize("name", VARIANTS)
def test_torch_defaults_change_no_bit(planted, name, kind):
    graph, y = planted
    if kind == "tiny and bare":
        graph, y = Graph(graph.adjacency[:12, :12]), y[:12]
    elif kind == "multiplex":
        words = sp.random_array((120, 60), density=0.1, random_state=0)
        graph = Graph(attributes=words, layers=[graph.adjacency, graph.adjacency[::-1]])
    layer = next(iter(graph.layers))
    grown = graph.add_nodes(1).add_edges([(0, len(graph))], layer=layer)

    def results():
        model = VARIANTS[name](cache=False).fit(graph, y)
        return [
            model.embedding_,
            model.transform(grown),
            *(a for a in learned(model).values() if isinstance(a, np.ndarray)),
        ]

    with unusual_torch():
        found = results()
    for array, expected in zip(found, results(), strict=True):
        assert_array_equal(array, expected, strict=True)


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_global_table_output_changes_no_value(planted, output):
    pytest.importorskip(output)
    pytest.importorskip("matplotlib")
    from skembed.plot import EmbeddingDisplay

    (graph, y), model = planted, quick("DiffusionEmbedding")
    words = Graph(graph.adjacency, sp.random_array((120, 150), density=0.1, random_state=0))
    table, (pairs, is_edge) = graph.attributes.toarray(), split_edges(graph)

    def results():
        linker = make_pipeline(EdgeEmbedder(model), LogisticRegression()).fit(pairs, is_edge)
        union = make_union(model, NodeAttributes()).fit_transform(words[5:20])
        vectors = model.fit_transform(graph)
        return [
            *(make().fit(graph).transform(graph[[3, 1]]) for make in ESTIMATORS.values()),
            union.toarray() if sp.issparse(union) else union,
            evaluation.compare([model], graph, y).drop(columns="fit_seconds"),
            evaluation.classification_scores(words.attributes, y, train_sizes=[0.5]),
            evaluation.most_similar(model, graph, [0]),
            evaluation.most_similar(vectors, graph, [0]),
            list(evaluation.link_scores(model, pairs, is_edge).values()),
            top_links(linker, graph, [0]),
            top_links(model, graph, [0]),
            EmbeddingDisplay.from_estimator(model, graph, y, method="pca").points,
            EmbeddingDisplay.from_embedding(vectors, y, max_nodes=9).points.shape,
            make_pipeline(KNeighborsGraph(), model).fit(table[:99]).transform(table[95:]),
        ]

    with sklearn.config_context(transform_output=output):
        found = results()
    for array, expected in zip(found, results(), strict=True):
        assert_allclose(np.asarray(array), np.asarray(expected), atol=1e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells of an earlier fork")
def test_a_forked_child_that_is_the_first_to_import_skembed():
    script = """
import os, signal, numpy as np, torch
from sklearn.neighbors import NearestNeighbors
rows = np.random.default_rng(0).random((1200, 40))
(torch.rand(600, 600) + 1).sum()
NearestNeighbors().fit(rows).kneighbors()
if os.fork():
    from skembed._utils.forks import is_forked
    raise SystemExit(os.wait()[1] != 0 or is_forked())
signal.alarm(100)
import skembed
graph = skembed.preprocessing.KNeighborsGraph().fit_transform(rows)
vectors = skembed.DiffusionEmbedding().fit_transform(graph)
skembed.evaluation.clustering_scores(vectors, rows[:, 0] > 0.5)
"""
    env = os.environ | {"OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=env, check=True, timeout=200)
