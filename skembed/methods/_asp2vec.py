from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from skembed._parameters import *
from skembed.base._run import Run
from skembed.base._walking import WalkEmbedding, single_aspect
from skembed.walks._skipgram import SELECTORS, Objective, Tables
from skembed.walks._walker import make_walker

K = dict(cw=1.0, jit=0.1)


class Asp2Vec(WalkEmbedding):
    _rules: ClassVar[Mapping[str, Rule]] = {**WalkEmbedding._rules, "n_aspects": integer(1), "selector": one_of(*SELECTORS), "temperature": POSITIVE, "separation_weight": WEIGHT, "separation_threshold": real(0, 1), "warm_up_epochs": integer(0)}

    def __init__(self, *, n_components=65, n_aspects=5, selector="gumbel", temperature=0.5, separation_weight=0.01, separation_threshold=0.5, warm_up_epochs=5, walk_length=40, window=3, n_negatives=2, directed=False, smoothing=0, popularity=0.5, max_epochs=5, walks_per_epoch="auto", learning_rate=0.025, inductive=False, warm_start=False, cache=True, random_state=0, n_jobs=None, verbose=False):
        vars(self).update({k: v for k, v in locals().items() if k != "self"})

    def _vectors(self, run: Run) -> np.ndarray:
        centres = self._random_centres(run); contexts = np.zeros_like(centres)
        walker = make_walker(self._walkable(run))
        objective = Objective(self.window, self.n_negatives, SELECTORS.index(self.selector), self.temperature, walker.types, np.ones(1, bool))
        trainer = self._trainer(run, walker, objective)
        trainer.train(single_aspect(centres, contexts), self.warm_up_epochs, "warm-up")
        centres = (centres + contexts) / 2
        aspects = centres[:, None] * (1 + K["jit"] * run.state.rng.standard_normal((len(centres), self.n_aspects, self._width), np.float32))
        trainer.separation_weight, trainer.separation_threshold = self.separation_weight, self.separation_threshold
        run.history = trainer.train(Tables(centres, aspects, np.zeros(aspects.shape[:2], np.float32)), self.max_epochs, "Asp2Vec")
        return centres + K["cw"] * aspects.mean(1)
