"""From a graph's edges to the sparse matrices that other steps read."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch

from skembed.graph import Context, as_attributes, edge_summaries, in_safe_range, links, side_by_side
from skembed.linalg import Sampler, Table, borrowed, diffusion_step, empty, row_normalised
from skembed.steps._step import Fitting, Step, fitted

_EDGE_STATISTICS = {"all": ("mean", "min", "max"), "out": ("mean", "sum"), "in": ("mean", "sum")}


@dataclass(frozen=True)
class Source:
    """The graph that a run reads. Nodes that are ``new`` attach one way."""

    context: Context
    device: torch.device
    new: np.ndarray | None = None

    @cached_property
    def attributes(self) -> Table:
        """The nodes' attributes, followed by summaries of their edges' attributes."""
        if not self.context.schema.edge_columns.width:
            return self.context.attributes
        return as_attributes(side_by_side([self.context.attributes, self.summaries()], True))

    def summaries(self) -> sp.csr_array:
        return edge_summaries(self.context, _EDGE_STATISTICS, self.new)[0]

    def noise(self, sampler: Sampler, width: int) -> Table:
        return sampler.noise(self.context.n_nodes, width)

    def on_device(self, array: np.ndarray) -> Table:
        template = torch.zeros(0, dtype=torch.float32, device=self.device)
        return empty(template, *array.shape).copy_(borrowed(array))

    def links(self, matrix: sp.csr_array, *, directed: bool = False) -> sp.csr_array:
        return in_safe_range(links(matrix, directed=directed, is_new=self.new))


class Links(Step):
    """The edges without self-loops. Layers are summed at equal totals, or at ``totals``."""

    directed: bool = False
    totals: tuple[float, ...] | None = None

    #: The mean weight at a node, by layer. A layer that the fit did not see is measured anew.
    strengths_: dict[Hashable, float] = fitted()

    def fit(self, fitting: Fitting, graph: Source) -> None:
        self.strengths_ = graph.context.layer_strengths()

    def apply(self, graph: Source) -> sp.csr_array:
        combined = graph.context.combined(self.totals, self.strengths_)
        return graph.links(combined, directed=self.directed)

    def is_local(self, graph: Source) -> bool:
        return all(map(self.strengths_.get, graph.context.layer_strengths()))


class Layers(Step):
    """A list of each layer's links."""

    reads_layers = True

    def apply(self, graph: Source, combined: sp.csr_array) -> list[sp.csr_array]:
        if len(graph.context.layers) < 1 + (graph.context.adjacency is None):
            return [combined]
        return [graph.links(layer) for layer in graph.context.layers.values()]


class Layer(Step):
    """One layer's links."""

    number: int

    reads_layers = True

    def apply(self, graph: Source) -> sp.csr_array:
        return graph.links(list(graph.context.layers.values())[self.number])


class WalkMatrix(Step):
    """``D^-1 A``, the step of a random walk."""

    def apply(self, links: sp.csr_array) -> sp.csr_array:
        return row_normalised(links)


class DiffusionMatrix(Step):
    """``D^-1/2 (A + I) D^-1/2``, the graph convolution."""

    def apply(self, links: sp.csr_array) -> sp.csr_array:
        return diffusion_step(links)


class MixedDiffusion(Step):
    """The weighted mean of the layers' graph convolutions."""

    weights: tuple[float, ...]

    def apply(self, layers: list[sp.csr_array]) -> sp.csr_array:
        pairs = zip(layers, self.weights, strict=True)
        steps = (_times_(diffusion_step(layer), weight) for layer, weight in pairs)
        return sum(steps, next(steps))


def _times_(matrix: sp.csr_array, factor: float) -> sp.csr_array:
    matrix.data *= factor
    return matrix
