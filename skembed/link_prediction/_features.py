"""Named features of node pairs."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skembed._results import indexed_by
from skembed._stored import upgrade_estimator
from skembed.graph import Grown, context_of, parts_of
from skembed.link_prediction._local import LocalNetwork, are_few, drop_prepared, prepared
from skembed.link_prediction._network import Network, Wiring, network_of
from skembed.link_prediction._pairs import NodePairs, as_pairs, refuse_leaks


@indexed_by(as_pairs)
class PairFeatures(TransformerMixin, BaseEstimator):
    """Describe each of some ``NodePairs`` by the edges around it.

    The columns are common neighbours, plain and weighted down for hubs; paths of three
    steps, likewise; the ends' degrees; and whether the pair has an edge, as it can in
    another layer or at an earlier time. A directed graph adds two-step paths and degrees
    by direction, and the reverse edge. One with times adds how long ago the ends, and the
    pair, last had an edge. Weights are not read. Three-step paths through a node with
    over 2,048 neighbours are estimated from a sample of those.

    Examples
    --------
    >>> from skembed import Graph
    >>> from skembed.link_prediction import NodePairs, PairFeatures
    >>> graph = Graph([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> features = PairFeatures().set_output(transform="pandas")
    >>> features.fit_transform(NodePairs(graph, [(0, 2)])).resource_allocation.tolist()
    [0.5]
    """

    def fit(self, X: NodePairs, y: Any = None) -> Self:
        """Choose the columns, after checking that the graph lacks the positive pairs in ``y``."""
        if y is not None:
            refuse_leaks(as_pairs(X), y)
        network = network_of(as_pairs(X))
        directed, timed = bool(network.is_directed), network.has_times
        self.names_ = list(network.features(X.indices[:0], directed=directed, timed=timed))
        self.is_directed_, self.has_times_ = directed, timed
        self.directions_ = dict(network.context.schema.directed)
        drop_prepared(self)
        return self

    def transform(self, X: NodePairs) -> np.ndarray:
        """Return a row for each pair, from the pairs' own graph."""
        check_is_fitted(self)
        wiring: Wiring
        if are_few(X):
            nodes, pairs = np.unique(X.indices.ravel(), return_inverse=True)
            wiring, pairs = self._surroundings(X, nodes), pairs.reshape(-1, 2)
        else:
            wiring, pairs = network_of(X, self.directions_), X.indices
        columns = wiring.features(pairs, directed=self.is_directed_, timed=self.has_times_)
        return np.column_stack(list(columns.values()))

    def _surroundings(self, X: NodePairs, nodes: np.ndarray) -> LocalNetwork:
        grown = parts_of(X.graph)
        if isinstance(grown, Grown) and grown.stages:
            stage = grown.stages[0]
            old = prepared(
                self,
                stage.fingerprint,
                lambda: Network(grown.at(stage).in_directions(self.directions_)),
            )
            return LocalNetwork(old, grown, nodes)
        whole = context_of(X.graph)
        old = prepared(
            self, whole.schema.fingerprint, lambda: Network(whole.in_directions(self.directions_))
        )
        return LocalNetwork(old, whole, nodes)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns."""
        check_is_fitted(self)
        return np.array(self.names_, object)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrade_estimator("PairFeatures", state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags
