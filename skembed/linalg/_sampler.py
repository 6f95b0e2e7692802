"""Seeded draws, on a device."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from skembed.linalg._memory import empty


@dataclass
class Sampler:
    """The only source of randomness in a fit."""

    rng: np.random.Generator
    device: torch.device

    def on_device(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def identity(self, size: int) -> Tensor:
        return torch.eye(size, dtype=torch.float32, device=self.device)

    def normal(self, *shape: int) -> Tensor:
        return self.on_device(self.rng.standard_normal(shape, np.float32))

    def noise(self, n_rows: int, width: int) -> Tensor:
        """Return centred uniform numbers, which are cheaper than normal ones."""
        rows = empty(torch.zeros(0, dtype=torch.float32), n_rows, width)
        self.rng.random(dtype=np.float32, out=rows.numpy())
        return rows.sub_(0.5).to(self.device)

    def sample(self, n_rows: int, size: int) -> np.ndarray:
        """Return at most ``size`` distinct rows, in order."""
        if n_rows <= size:
            return np.arange(n_rows)
        return np.sort(self.rng.choice(n_rows, size, replace=False))
