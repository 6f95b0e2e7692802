"""The paper's consensus Z: a free vector for each node, learned beside the encoders."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skembed._engine.step import Fitting, fitted
from skembed._numeric.dense import TINY, Sampler, as_array, on_device_of
from skembed._numeric.kept_rows import NOTHING_KEPT, KeptRows
from skembed.methods._dmgi._codes import AnyConvolutions, DMGICodes, xavier
from skembed.methods._dmgi._model import Agreement, DMGIModel, LayerEncoders


class DMGITableModel(DMGIModel):
    """The losses as the authors' code has them: the consensus is a sum over all of Z."""

    has_node_weights = True

    def __init__(self, encoders: LayerEncoders, table: Tensor, **parts: Any) -> None:
        super().__init__(encoders, **parts)
        self.table = nn.Parameter(table)
        if self.labelled is not None:
            self.intercepts = nn.Parameter(torch.zeros_like(self.class_shares))

    def _vectors(self, nodes: np.ndarray, pooled: Tensor, shuffled: Tensor) -> Tensor:
        return self.table.index_select(0, self.sampler.on_device(nodes))

    def _consensus(self, vectors: Tensor, pooled: Tensor, shuffled: Tensor) -> dict[str, Tensor]:
        batches = self.n_nodes / len(vectors)
        return {
            "consensus": batches * (vectors - pooled).square().sum(),
            "corruption": -batches * (vectors - shuffled).square().sum(),
        }

    def _penalty(self) -> Tensor:
        return torch.stack([p.square().sum() for p in self.parameters()]).sum()

    def _logits(self, vectors: Tensor) -> Tensor:
        return vectors @ self.classifier + self.intercepts

    def _first_classifier(self, nodes: np.ndarray, labels: np.ndarray) -> Tensor:
        shape = self.encoders.weights.shape[2], len(self.class_shares)
        return self.sampler.on_device(xavier(self.sampler, *shape))


class DMGITable(DMGICodes):
    """The paper's Z, stored as ``slopes * H + offsets + residuals``.

    Z tracks a multiple of ``H - E[H~]``. So a new node, whose residual is zero, lands among the
    rows of the table.
    """

    #: No node of a later graph has to be a fitted one.
    optional: bool = True

    slopes_: np.ndarray = fitted()
    offsets_: np.ndarray = fitted()
    residuals_: np.ndarray = fitted(by_node=True, inherited=False)
    #: Kept, since a warm start with another one would leave the space.
    discriminator_: np.ndarray = fitted()
    discriminator_bias_: np.ndarray = fitted()

    def apply(self, *tables: Any, kept: KeptRows = NOTHING_KEPT) -> Tensor:
        return self._rows(super().apply(*tables, kept=kept))

    def _rows(self, pooled: Tensor) -> Tensor:
        pooled = pooled.mul_(on_device_of(pooled, self.slopes_)).add_(
            on_device_of(pooled, self.offsets_)
        )
        return pooled.add_(on_device_of(pooled, self.residuals_))

    def _start(self, fitting: Fitting, inputs: AnyConvolutions) -> None:
        super()._start(fitting, inputs)
        self.discriminator_, self.discriminator_bias_ = super()._first_discriminator(fitting)
        self.slopes_, self.offsets_ = np.zeros((2, self.n_components), np.float32)
        self.residuals_ = np.zeros((inputs.n_nodes, self.n_components), np.float32)
        if self.init == "random":
            noise = as_array(fitting.normal(*self.residuals_.shape))
            self.residuals_ += noise * (2 / noise.size) ** 0.5
        else:  # as H, since a table of zeros would pull all codes to zero in a short run
            self.slopes_ += 1

    def _first_discriminator(self, sampler: Sampler) -> tuple[np.ndarray, np.ndarray]:
        return self.discriminator_, self.discriminator_bias_

    def _weights(self, *, has_labels: bool) -> dict[str, float]:
        weights = super()._weights(has_labels=has_labels)
        # The authors average over true and shuffled nodes together, and use Adam's weight decay.
        return weights | {name: weights[name] / 2 for name in ("infomax", "penalty")}

    def _training_nodes(self, fitting: Fitting, inputs: AnyConvolutions) -> np.ndarray:
        return np.arange(inputs.n_nodes)

    def _model(
        self,
        fitting: Fitting,
        inputs: AnyConvolutions,
        agreement: Agreement | None,
        encoders: LayerEncoders,
    ) -> DMGIModel:
        table = self._rows(self._pool(inputs, agreement)[0])
        return DMGITableModel(encoders, table, **self._parts(fitting, inputs, agreement, encoders))

    def _output(self, pooled: Tensor, model: Callable[[], Any]) -> Tensor:
        discriminator, table = model().discriminator, model().table.detach()
        self.discriminator_ = as_array(discriminator.bilinear)
        if discriminator.bias is not None:
            self.discriminator_bias_ = as_array(discriminator.bias)
        centred = pooled - pooled.mean(dim=0)  # each column of Z is regressed on that of H
        slopes = (centred * table).mean(dim=0) / (centred.square().mean(dim=0) + TINY)
        rest = table - slopes * pooled
        self.slopes_, self.offsets_ = as_array(slopes), as_array(rest.mean(dim=0))
        self.residuals_ = as_array(rest) - self.offsets_
        return self._rows(pooled)
