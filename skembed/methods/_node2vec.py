"""Node2Vec: skip-gram over second-order random walks."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from skembed._engine.parameters import parameter, with_parameters
from skembed._engine.step import Fitting, fitted
from skembed._engine.steps.edges import Source
from skembed._numeric.walks import make_walker
from skembed._utils.rules import POSITIVE
from skembed.graph import Context
from skembed.methods._walking import WalkCodes, WalkMethod, single_aspect


class Node2VecCodes(WalkCodes):
    """The sum of each node's centre and context vectors."""

    p: float
    q: float

    contexts_: np.ndarray = fitted(by_node=True)

    def start(self, fitting: Fitting, graph: Source, links: sp.csr_array, walked: Any) -> None:
        self.centres_ = self.first_centres(fitting, links)
        self.contexts_ = np.zeros_like(self.centres_)

    def train(self, fitting: Fitting, graph: Source, links: Any, walked: sp.csr_array) -> None:
        walker = make_walker(walked, p=self.p, q=self.q)
        objective = self.objective(walker.types)
        self.history_ = self.trainer(fitting, walker, objective).train(
            single_aspect(self.centres_, self.contexts_), fitting.schedule.max_epochs, "Node2Vec"
        )

    def apply(self, graph: Source) -> torch.Tensor:
        return torch.tensor(self.centres_ + self.contexts_)


@with_parameters
class Node2Vec(WalkMethod):
    """Skip-gram over biased random walks. With ``p = q = 1`` it is DeepWalk.

    It reads the edges alone.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)
        A row for each node of the fitted graph, in the order of ``node_ids_``.
    steps_ : dict
        The fitted steps by name, each with its ``settings`` and ``arrays``.
    history_ : list of dict
        Each epoch's loss terms. ``loss_curve_`` has the totals, and ``n_iter_`` their number.

    References
    ----------
    Grover and Leskovec, "node2vec: Scalable Feature Learning for Networks", KDD 2016.

    Examples
    --------
    >>> from skembed import Node2Vec
    >>> from skembed.datasets import make_graph
    >>> graph, y = make_graph(200)
    >>> Node2Vec(n_components=16).fit_transform(graph).shape
    (200, 16)
    """

    p: float = parameter(1.0, POSITIVE, "A walk steps back with weight ``1 / p``.", main=True)
    q: float = parameter(
        1.0, POSITIVE, "It steps away from the previous node with weight ``1 / q``.", main=True
    )
    # Other defaults for shared parameters:
    n_components: int = 128
    smoothing: int = 4
    max_epochs: int = 10

    _codes = Node2VecCodes

    def _sizes(self, context: Context) -> dict[str, float]:
        return {"n_components": 4.0 * context.n_nodes * self.n_components}
