"""Node2Vec: skip-gram over second-order random walks."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from skembed._parameters import POSITIVE, Rule
from skembed.base._run import Run
from skembed.base._walking import WalkEmbedding, single_aspect
from skembed.graph import Context
from skembed.walks._skipgram import UNIFORM, Objective
from skembed.walks._walker import make_walker

K = dict(cw=1.0)


class Node2Vec(WalkEmbedding):
    _rules: ClassVar[Mapping[str, Rule]] = {**WalkEmbedding._rules, "p": POSITIVE, "q": POSITIVE}

    def __init__(self, *, n_components=128, p=1.0, q=1.0, walk_length=80, window=10, n_negatives=5, directed=False, smoothing=4, popularity=0.0, max_epochs=10, walks_per_epoch="auto", learning_rate=0.025, inductive=False, warm_start=False, cache=True, random_state=0, n_jobs=None, verbose=False):
        vars(self).update({k: v for k, v in locals().items() if k != "self"})

    def _vectors(self, run: Run) -> np.ndarray:
        centres = run.state.array("centres", lambda: self._random_centres(run), by_node=True)
        contexts = run.state.array("contexts", lambda: np.zeros_like(centres), by_node=True)
        if run.mode != "transform":
            walker = make_walker(self._walkable(run), p=self.p, q=self.q)
            objective = Objective(self.window, self.n_negatives, UNIFORM, 1.0, walker.types, np.zeros(1, bool))
            trainer = self._trainer(run, walker, objective)
            run.history = trainer.train(single_aspect(centres, contexts), self.max_epochs, "Node2Vec")
        return centres + K["cw"] * contexts
