"""One pass of a method over a graph."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from skembed.graph import Context, in_safe_range_, links
from skembed.linalg._state import State


@dataclass
class Run:
    """What a method needs in order to embed a graph.

    Attributes
    ----------
    mode : "fit" learns from scratch, "resume" trains on from ``state``, and
        "transform" learns nothing.
    known : each node's row in the earlier fit, or -1; None in a first fit.
    wanted : the nodes whose vectors are asked for; in a fit, all.
    labelled, labels : the nodes whose labels the method asked for, and their classes.
    relevance : from 0 to 1, how far neighbours may stand in for a node. Reading the
        attributes sets it.
    history : the method appends a dict of losses for each epoch.
    """

    context: Context
    state: State
    mode: Literal["fit", "resume", "transform"]
    known: np.ndarray | None = None
    wanted: np.ndarray | slice = field(default_factory=lambda: slice(None))
    labelled: np.ndarray | None = None
    labels: np.ndarray | None = None
    relevance: float = 1.0
    history: list[dict[str, Any]] = field(default_factory=list)

    @cached_property
    def links(self) -> sp.csr_array:
        """The combined edges, undirected and without self-loops."""
        return self.links_of(self.context.combined())

    def links_of(self, matrix: sp.csr_array, *, directed: bool = False) -> sp.csr_array:
        """Return a matrix as links. In a transform, new nodes attach one way."""
        is_new = self.known < 0 if self.mode == "transform" and self.known is not None else None
        return in_safe_range_(links(matrix, directed=directed, is_new=is_new))
