"""From a graph's edges to the sparse matrices that other steps read."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch

from skembed._engine.step import Fitting, Step, fitted
from skembed._numeric.dense import Sampler, view_as_tensor
from skembed._numeric.kept_rows import NOTHING_KEPT, KeptRows
from skembed._numeric.memory import empty
from skembed._numeric.propagation import diffusion_step, row_normalised
from skembed._numeric.tables import Table
from skembed.graph import (
    Context,
    FeatureGroup,
    as_attributes,
    edge_summaries,
    edge_summary_groups,
    links,
    node_feature_groups,
    node_features,
    side_by_side,
    with_values,
)

EDGE_STATISTICS = {"all": ("mean", "min", "max"), "out": ("mean", "sum"), "in": ("mean", "sum")}

BOTH, OUT, IN = range(3)
COMBINED = -1


@dataclass(frozen=True)
class Source:
    """The graph that a run reads. Nodes that are ``new`` attach one way."""

    context: Context
    device: torch.device
    new: np.ndarray | None = None

    @cached_property
    def attributes(self) -> Table:
        """The nodes' attributes, followed by summaries of their edges' attributes."""
        own = node_features(self.context)
        if not self.context.schema.edge_columns.width:
            return own
        return as_attributes(side_by_side([own, self.summaries()], True))

    @cached_property
    def groups(self) -> list[FeatureGroup]:
        """What the columns of ``attributes`` stand for."""
        own, edge_columns = (
            node_feature_groups(self.context.schema),
            self.context.schema.edge_columns,
        )
        width = sum(len(group.positions) for group in own)
        return own + edge_summary_groups(edge_columns, EDGE_STATISTICS, start=width)

    def summaries(self) -> sp.csr_array:
        return edge_summaries(self.context, EDGE_STATISTICS, self.new)

    def noise(self, sampler: Sampler, width: int) -> Table:
        return sampler.noise(self.context.n_nodes, width)

    def on_device(self, array: np.ndarray) -> Table:
        template = torch.zeros(0, dtype=torch.float32, device=self.device)
        return empty(template, *array.shape).copy_(view_as_tensor(array))

    def links(
        self, matrix: sp.csr_array, kept: KeptRows, *, directed: bool = False
    ) -> sp.csr_array:
        """Return the edges without self-loops, in a range whose sums and squares suit float32."""
        matrix = links(matrix, directed=directed, is_new=self.new)
        exponent = kept.value("exponent", np.frexp(matrix.data.max(initial=0))[1])
        values = np.ldexp(matrix.data, -exponent) if abs(exponent) > 20 else matrix.data
        values = np.maximum(values, 1e-30) if values.min(initial=1) < 1e-30 else values
        return matrix if values is matrix.data else with_values(matrix, values)


class EdgeStep(Step):
    """A step that makes matrices of nodes by nodes, with measures of the whole graph."""

    takes_kept_rows = True


class Links(EdgeStep):
    """The edges without self-loops. Layers are summed at equal totals, or at ``totals``."""

    directed: bool = False
    totals: tuple[float, ...] | None = None

    #: The mean weight at a node, by layer. A layer that the fit did not see is measured anew.
    strengths_: dict[Hashable, float] = fitted()

    def fit(self, fitting: Fitting, graph: Source) -> None:
        self.strengths_ = graph.context.layer_strengths()

    def apply(self, graph: Source, kept: KeptRows = NOTHING_KEPT) -> sp.csr_array:
        combined = graph.context.combined(self.totals, self.strengths_)
        return graph.links(combined, kept, directed=self.directed)

    def can_serve(self, graph: Source) -> bool:
        return all(map(self.strengths_.get, graph.context.layer_strengths()))


class Layers(EdgeStep):
    """A list of each layer's links."""

    reads_layers = True

    def apply(
        self, graph: Source, combined: sp.csr_array, kept: KeptRows = NOTHING_KEPT
    ) -> list[sp.csr_array]:
        if len(graph.context.layers) < 1 + (graph.context.adjacency is None):
            return [combined]
        return [
            graph.links(layer, kept.under(number))
            for number, layer in enumerate(graph.context.layers.values())
        ]


class Layer(EdgeStep):
    """One layer's links."""

    number: int

    reads_layers = True

    def apply(self, graph: Source, kept: KeptRows = NOTHING_KEPT) -> sp.csr_array:
        return graph.links(list(graph.context.layers.values())[self.number], kept)


class WalkMatrix(Step):
    """``D^-1 A``, the step of a random walk."""

    def apply(self, links: sp.csr_array) -> sp.csr_array:
        return row_normalised(links)


class DiffusionMatrix(EdgeStep):
    """``D^-1/2 (A + I) D^-1/2``, the graph convolution."""

    def apply(self, links: sp.csr_array, kept: KeptRows = NOTHING_KEPT) -> sp.csr_array:
        return diffusion_step(links, kept=kept)


class MixedDiffusion(EdgeStep):
    """The weighted mean of the layers' graph convolutions."""

    weights: tuple[float, ...]

    def apply(self, layers: list[sp.csr_array], kept: KeptRows = NOTHING_KEPT) -> sp.csr_array:
        steps = (
            _times_(diffusion_step(layer, kept=kept.under(number)), self.weights[number])
            for number, layer in enumerate(layers)
        )
        return sum(steps, next(steps))


def _times_(matrix: sp.csr_array, factor: float) -> sp.csr_array:
    matrix.data *= factor
    return matrix


class Channels(EdgeStep):
    """A list of at most ``most`` edge matrices: each layer, then its two directions.

    If there are too many layers, the first channel is all of them combined.
    """

    most: int

    #: A row for each channel: the number of its layer or COMBINED, and BOTH, OUT or IN.
    chosen_: np.ndarray = fitted()

    @property
    def reads_layers(self) -> bool:
        return bool((self.chosen_[:, 0] != COMBINED).any())

    def names(self, context: Context) -> tuple[str, ...]:
        """Return a suffix for each channel, such as "_calls_in". That of all edges is empty."""
        layers = [f"_{name}" for name in context.layers]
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

    def apply(
        self, graph: Source, combined: sp.csr_array, kept: KeptRows = NOTHING_KEPT
    ) -> list[sp.csr_array]:
        """Return the edges in their own unit, so that a node's total weight keeps its meaning."""
        layers = list(graph.context.layers.values())

        def channel(number: int, way: int) -> sp.csr_array:
            if number == COMBINED and len(layers) > 1 and way == BOTH:
                return combined
            edges = graph.context.combined() if number == COMBINED else layers[number]
            is_all = number == COMBINED and way == BOTH
            if is_all and kept.value("is_unscaled", 2**-20 <= edges.data.max(initial=1) < 2**20):
                return combined  # which is then the same
            edges = edges.T.tocsr() if way == IN else edges
            return links(edges, directed=way != BOTH, is_new=graph.new)

        return [channel(*row) for row in self.chosen_.tolist()]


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
