"""The kinds of neighbour that a node has: by layer, and by direction."""

import numpy as np
import scipy.sparse as sp

from skembed._halo import common
from skembed.graph import links
from skembed.linalg import row_normalised
from skembed.steps._links import Source
from skembed.steps._step import Fitting, Step, fitted

BOTH, OUT, IN = range(3)
COMBINED = -1


class Channels(Step):
    """A list of at most ``most`` edge matrices: each layer, then its two directions.

    If there are too many layers, the first channel is all of them combined.
    """

    most: int

    #: A row for each channel: the number of its layer or COMBINED, and BOTH, OUT or IN.
    chosen_: np.ndarray = fitted()

    @property
    def reads_layers(self) -> bool:
        return bool((self.chosen_[:, 0] != COMBINED).any())

    def names(self, graph: Source) -> tuple[str, ...]:
        """Return a suffix for each channel, such as "_calls_in". That of all edges is empty."""
        layers = [f"_{name}" for name in graph.context.layers]
        return tuple(
            ("" if number == COMBINED else layers[number]) + ("", "_out", "_in")[way]
            for number, way in self.chosen_.tolist()
        )

    def fit(self, fitting: Fitting, graph: Source, combined: sp.csr_array) -> None:
        layers = dict(enumerate(graph.context.layers.values()))
        if len(layers) < 2:
            layers = {COMBINED: graph.context.combined()}
        largest = sorted(layers, key=lambda number: -layers[number].nnz)
        both_ways = combined if len(layers) == 1 else None
        chosen = [(COMBINED, BOTH)] * (len(layers) > self.most)
        chosen += [(number, BOTH) for number in sorted(largest[: self.most - len(chosen)])]
        for number in largest:
            if len(chosen) + 2 <= self.most and _is_directed(layers[number], both_ways):
                chosen += [(number, OUT), (number, IN)]
        self.chosen_ = np.array(chosen)

    def apply(self, graph: Source, combined: sp.csr_array) -> list[sp.csr_array]:
        """Return the edges in their own unit, so that a node's total weight keeps its meaning."""
        layers = list(graph.context.layers.values())

        def channel(number: int, way: int) -> sp.csr_array:
            if number == COMBINED and len(layers) > 1 and way == BOTH:
                return combined
            edges = graph.context.combined() if number == COMBINED else layers[number]
            if number == COMBINED and way == BOTH and common(2**-20 <= _largest(edges) < 2**20):
                return combined  # not rescaled, so it is the same
            edges = edges.T.tocsr() if way == IN else edges
            return links(edges, directed=way != BOTH, is_new=graph.new)

        return [channel(*row) for row in self.chosen_.tolist()]


def _largest(edges: sp.csr_array) -> float:
    return edges.data.max(initial=1)


def _is_directed(edges: sp.csr_array, both_ways: sp.csr_array | None) -> bool:
    """Compare two products, which is far cheaper than a transpose."""
    if both_ways is not None and np.may_share_memory(edges.data, both_ways.data):
        return False  # `links` found nothing to add
    probe = np.random.default_rng(0).random(edges.shape[0])
    return not np.allclose(edges @ probe, probe @ edges, rtol=1e-5, atol=0)


class WalkMatrices(Step):
    """Each channel's step of a random walk."""

    def apply(self, channels: list[sp.csr_array]) -> list[sp.csr_array]:
        return list(map(row_normalised, channels))
