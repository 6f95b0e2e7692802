"""The inputs and the finishing that all attribute methods share."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed._parameters import Rule, integer, real
from skembed.base._devices import DEVICE
from skembed.base._estimator import WIDTH, BaseEmbedding
from skembed.base._run import Run
from skembed.graph import Context
from skembed.linalg._column_focus import focus_columns_
from skembed.linalg._denoising import denoise_
from skembed.linalg._finishing import sharpen_, smooth_, to_output_length_, widen
from skembed.linalg._propagation import diffusion_step
from skembed.linalg._relevance import edge_relevance
from skembed.linalg._scaling import AttributeScaler
from skembed.linalg._sketches import (
    Sketch,
    sketch_attributes,
    sketch_structure,
    standardise_,
    stress_shared_,
)
from skembed.linalg._state import OPTIONAL

HOPS = integer(1, 100)
_FALLBACK_ORDER = 4
_UNRELATED_STRUCTURE_WEIGHT = 0.4


class AttributedEmbedding(BaseEmbedding):
    """A method that encodes sketched inputs, and then finishes the codes."""

    rank: int
    column_focus: float
    edge_focus: float
    smoothing: int
    sharpening: float
    denoising: float
    device: Any

    _rules: ClassVar[Mapping[str, Rule]] = {
        **BaseEmbedding._rules,
        "rank": WIDTH,
        "column_focus": real(0, 2),
        "edge_focus": real(0, 2),
        "smoothing": integer(0, 100),
        "sharpening": real(0, 100),
        "denoising": real(0, 100),
        "device": DEVICE,
    }

    def _sizes(self, context: Context) -> dict[str, float]:
        n_columns = min(context.schema.n_columns, context.attributes.nnz)
        rank = min(self.rank, context.n_nodes, n_columns or self.rank)
        return super()._sizes(context) | {"rank": (2.0 * context.n_nodes + 4.0 * n_columns) * rank}

    @property
    def _structure_rank(self) -> int:
        return max(self.rank // 2, 1)

    def _scaler(self, run: Run) -> AttributeScaler:
        return AttributeScaler(run.context.attributes, run.state.scope("scaler"))

    def _structure(self, run: Run, order: int) -> Sketch:
        """Return the sketch of each node's proximity to all others."""
        return sketch_structure(
            run.links, order, self._structure_rank, run.state.scope("structure")
        )

    def _attributes(self, run: Run) -> Sketch:
        """Return the sketch of the attributes or, if none varies, of the structure."""
        scaler = self._scaler(run)
        if not len(scaler.columns):
            state = run.state.scope("no_attributes")
            return sketch_structure(run.links, _FALLBACK_ORDER, self._structure_rank, state)
        state = run.state.scope("attributes")
        if run.mode == "fit" and self.column_focus:
            focus_columns_(scaler, run.context.attributes, run.links, self.column_focus, state)
        sketch = sketch_attributes(run.context.attributes, scaler, self.rank, state)
        run.relevance = state.array(
            "relevance", lambda: np.array(edge_relevance(sketch.rows, run.links, state))
        ).item()
        stress_shared_(sketch.rows, run.links, self.edge_focus, state.scope("focus"))
        return sketch

    def _single_view(self, run: Run) -> Tensor:
        """Return the attributes' rows, after some of the structure if the two are unrelated.

        Smoothing would then mix noise into each. Side by side, a classifier can use either.
        """
        rows = self._attributes(run).rows
        width = min(self.n_components // 4, self._structure_rank)
        if run.relevance == 1 or not width:
            return rows
        state = run.state.scope(OPTIONAL)
        structure = sketch_structure(run.links, _FALLBACK_ORDER, width, state).rows
        return torch.hstack(
            [structure.mul_(_UNRELATED_STRUCTURE_WEIGHT * (1 - run.relevance)), rows]
        )

    def _smooth(self, run: Run, codes: Tensor, step: sp.csr_array | None = None) -> Tensor:
        """Return the wanted nodes' codes, centred and smoothed over the graph, in place."""
        standardise_(codes, run.state.scope("codes"))
        step = diffusion_step(run.links) if step is None else step
        codes = smooth_(codes, step, self.smoothing, run.wanted, run.state, run.relevance)
        return standardise_(codes, run.state.scope("smoothed"))

    def _polish(self, run: Run, rows: Tensor) -> Tensor:
        """Sharpen and denoise smoothed rows, and bring them to their final shape."""
        if self.sharpening:
            standardise_(sharpen_(rows, self.sharpening, run.state), run.state.scope("sharpened"))
        if self.denoising:
            denoise_(rows, self.denoising, run.state)
        return to_output_length_(widen(rows, self.n_components), run.state)
