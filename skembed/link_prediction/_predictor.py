"""Link prediction in one estimator."""

import copy
from typing import Any, Self

import numpy as np
import torch
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import roc_auc_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skembed._engine.devices import torch_scope
from skembed._numeric.dense import Sampler
from skembed._results import dense
from skembed._utils.limits import require_memory
from skembed._utils.rules import NONE, RANDOM_STATE, Rule, check_parameters, make_rng
from skembed.graph import Graph, Grown, as_graph, context_of, parts_of, view
from skembed.link_prediction._examples import draw_examples, hide_edges
from skembed.link_prediction._inputs import FoldIn, PairInputs, unit_rows
from skembed.link_prediction._local import LocalNetwork, are_few, drop_prepared, prepared
from skembed.link_prediction._mlp import fit_mlp, log_odds
from skembed.link_prediction._network import Network, network_of
from skembed.link_prediction._pairs import (
    NodePairs,
    as_pairs,
    confidence,
    refuse_leaks,
    refuse_other_split,
    target_edges,
)
from skembed.link_prediction._split import split_edges
from skembed.methods import DiffusionEmbedding

_RULES = {
    "embedding": NONE | Rule("a transformer of graphs", lambda value: hasattr(value, "transform")),
    "classifier": NONE | Rule("a classifier", lambda value: hasattr(value, "predict")),
    "random_state": RANDOM_STATE,
}
_N_EDGES, _N_HARD, _MOST_ROUNDS = 30_000, 400_000, 16
_LEAST_EDGES = 4
# A graph that has grown to more than so many times its fitted nodes gets factors of its own.
_MOST_GROWTH = 1.25


class LinkPredictor(ClassifierMixin, BaseEstimator):
    """Learn from a graph's own edges which pairs are likely to be linked.

    ``fit`` hides some edges, the latest if they have times. It learns to tell them from
    other pairs by `PairFeatures`, the cosine of the nodes' vectors and a low-pass filter
    of the edges. Then it reads the whole graph. An edge in any layer is a link.

    Parameters
    ----------
    embedding : estimator, default=None
        Any transformer of graphs. By default a lightly smoothed ``DiffusionEmbedding``.
    classifier : estimator, default=None
        Any classifier, which learns from random non-edges. The default is a small network
        that also learns from close ones, and so ranks suggestions better. Only it can be
        stored by ``save``.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    graph_ : Graph
    embedding_ : estimator
        Fitted on the whole graph.
    classifier_ : estimator, or list of the default network's layers

    Examples
    --------
    >>> from skembed.datasets import make_graph
    >>> from skembed.link_prediction import LinkPredictor, split_edges
    >>> pairs, y = split_edges(make_graph(300, n_classes=10, homophily=0.9)[0])
    >>> LinkPredictor().fit(pairs.graph).score(pairs, y) > 0.8
    True
    """

    def __init__(
        self, embedding: Any = None, classifier: Any = None, *, random_state: Any = 0
    ) -> None:
        self.embedding = embedding
        self.classifier = classifier
        self.random_state = random_state

    def fit(self, X: Graph | NodePairs, y: Any = None) -> Self:
        """Learn from a graph. Of ``NodePairs``, as in a search, only their graph is read."""
        check_parameters(self, _RULES)
        if isinstance(X, NodePairs) and y is not None:
            refuse_leaks(X, y)
        graph = view(context_of(X.graph if isinstance(X, NodePairs) else as_graph(X)).as_read)
        require_memory(
            6000.0 * len(graph), f"LinkPredictor on {len(graph):,} nodes", "Use a subgraph."
        )
        whole, rng = Network(context_of(graph)), make_rng(self.random_state)
        if whole.links.nnz < 2 * _LEAST_EDGES:
            raise ValueError(f"LinkPredictor needs at least {_LEAST_EDGES} edges to learn from.")
        kind = {"directed": bool(whole.is_directed), "timed": whole.has_times}
        seed = int(rng.integers(2**31))
        with torch_scope():
            columns, is_edge, offsets = self._examples(whole, kind, seed, rng)
            if self.classifier is None:
                classifier = fit_mlp(columns, is_edge, offsets, Sampler(rng, torch.device("cpu")))
            else:
                classifier = clone(self.classifier).fit(columns, is_edge.astype(int))
            embedding = self._new_embedding(graph, seed).fit(graph)
            inputs = PairInputs.gather(whole, dense(embedding.transform(graph)), seed)
        self.__dict__.update(
            graph_=graph,
            embedding_=embedding,
            classifier_=classifier,
            classes_=np.arange(2),
            kind_=kind,
            seed_=seed,
            tables_=[inputs.vectors, inputs.left, inputs.right],
        )
        drop_prepared(self)
        return self

    def decision_function(self, X: NodePairs) -> np.ndarray:
        """Return a score for each pair, from the pairs' own graph. Higher is likelier.

        By default it is the log-odds of an edge among as many random non-edges.
        """
        check_is_fitted(self)
        pairs = as_pairs(X)
        fitted = context_of(self.graph_)
        refuse_other_split(pairs, fitted.schema, lambda: target_edges(fitted, pairs.layer))
        if not len(pairs):
            return np.zeros(0)
        with torch_scope():
            if are_few(pairs) and self._can_serve(pairs.graph):
                nodes, rows = np.unique(pairs.indices.ravel(), return_inverse=True)
                inputs, rows = self._inputs_around(pairs.graph, nodes), rows.reshape(-1, 2)
            else:
                inputs, rows = pair_inputs_of(self, pairs), pairs.indices
            columns = inputs.columns(rows, **self.kind_)
            if isinstance(self.classifier_, list):
                return log_odds(self.classifier_, columns).astype(float)
        return confidence(self.classifier_, columns)

    def predict_proba(self, X: NodePairs) -> np.ndarray:
        """Return the chances of no edge and of an edge, were both equally common."""
        chances = expit(self.decision_function(X))
        return np.column_stack([1 - chances, chances])

    def predict(self, X: NodePairs) -> np.ndarray:
        """Return 1 for a pair that looks more like an edge than like a random pair."""
        return (self.decision_function(X) > 0).astype(int)

    def score(self, X: Graph | NodePairs, y: Any = None, sample_weight: Any = None) -> float:
        """Return the AUC on labelled pairs or, of a graph, that of a refit with edges hidden."""
        model = self
        if not isinstance(X, NodePairs):
            X, y = split_edges(X, random_state=self.random_state)
            model = clone(self).fit(X.graph)
        return float(roc_auc_score(y, model.decision_function(X), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.target_tags.required = False
        return tags

    def _new_embedding(self, graph: Graph, seed: int) -> Any:
        if self.embedding is not None:
            return clone(self.embedding)
        width = 256 if graph.shape[1] else 128
        # What draws a class together would blur which of its members are linked.
        return DiffusionEmbedding(
            n_components=width,
            edge_focus=0.1,
            smoothing=4,
            denoising=0,
            cache=False,
            random_state=seed,
        )

    def _examples(
        self, whole: Network, kind: dict[str, bool], seed: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """Return columns, labels and offsets. A small graph has its edges hidden several times."""
        n_rounds = 1 if whole.has_times else min(1 + 4 * _N_EDGES // whole.links.nnz, _MOST_ROUNDS)
        n_hard, rounds = _N_HARD // n_rounds if self.classifier is None else 0, []
        for _ in range(n_rounds):
            context, hidden = hide_edges(whole, rng)
            seen = Network(context, kinds_of=whole)
            graph = view(context)
            vectors = dense(self._new_embedding(graph, seed).fit_transform(graph))
            pairs, *labels = draw_examples(whole, seen, hidden, _N_EDGES, n_hard, rng)
            rounds.append([PairInputs.gather(seen, vectors, seed).columns(pairs, **kind), *labels])
        return [np.concatenate(parts) for parts in zip(*rounds, strict=True)]

    def _inputs(self, pairs: NodePairs) -> PairInputs:
        context = context_of(pairs.graph)
        network = network_of(pairs, context_of(self.graph_).schema.directed)
        if context.schema.fingerprint == context_of(self.graph_).schema.fingerprint:
            return PairInputs(network, *self.tables_)
        vectors, n_old = dense(self.embedding_.transform(pairs.graph)), len(self.graph_)
        if not (self._is_near_in_size(pairs.graph) and self._fold_in().is_start_of(network)):
            return PairInputs.gather(network, vectors, self.seed_)
        edges, network = network.links[n_old:, :n_old], copy.copy(network)
        types = None if context.node_types is None else context.node_types[n_old:]
        network.kinds, *factors = self._fold_in().rows(np.arange(n_old), edges, types)
        return PairInputs(network, unit_rows(vectors), *factors)

    def _inputs_around(self, graph: Graph, nodes: np.ndarray) -> PairInputs:
        parts, fold_in = parts_of(graph), self._fold_in()
        around = LocalNetwork(fold_in.old, parts, nodes)
        old, new = np.split(nodes, [nodes.searchsorted(len(self.graph_))])
        if len(graph) == len(self.graph_):
            vectors = self.tables_[0][nodes]
        else:
            vectors = unit_rows(dense(self.embedding_.transform(graph[nodes])))
        if len(new):
            assert isinstance(parts, Grown)
            types = None if parts.base.node_types is None else parts.types_of_added(new)
            around.kinds, *factors = fold_in.rows(old, around.edges_to_old(), types)
        else:
            around.kinds, *factors = (t[old] for t in (fold_in.old.kinds, *self.tables_[1:]))
        return PairInputs(around, vectors, *factors)

    def _can_serve(self, graph: Graph) -> bool:
        """Whether a graph is the fitted one, or has only gained new nodes and their edges."""
        parts, fitted = parts_of(graph), context_of(self.graph_).schema.fingerprint
        if isinstance(parts, Grown) and parts.since(fitted):
            return self._is_near_in_size(graph)
        return context_of(graph).schema.fingerprint == fitted

    def _is_near_in_size(self, graph: Graph) -> bool:
        return len(self.graph_) <= len(graph) <= _MOST_GROWTH * len(self.graph_)

    def _fold_in(self) -> FoldIn:
        fitted, factors = context_of(self.graph_), self.tables_[1:]
        return prepared(self, fitted.schema.fingerprint, lambda: FoldIn(Network(fitted), *factors))


def pair_inputs_of(model: LinkPredictor, pairs: NodePairs) -> PairInputs:
    """Return what a fitted model knows of the pairs' whole graph."""
    with torch_scope():
        return pairs.remember(model, lambda: model._inputs(pairs))
