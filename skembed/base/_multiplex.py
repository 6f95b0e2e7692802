"""What methods share that read each layer of a graph on its own."""

from typing import ClassVar

import numpy as np
import pandas as pd
import scipy.sparse as sp
from torch import Tensor

from skembed.base._run import Run
from skembed.graph import Schema
from skembed.linalg._sketches import weigh_layers


class MultiplexMixin:
    """Layers matched by name, weighed without labels."""

    schema_: Schema
    _reads_layers: ClassVar[bool] = True

    @property
    def _layer_index(self) -> pd.Index:
        return pd.Index(self.schema_.layer_names, name="layer", tupleize_cols=False)

    def _layer_links(self, run: Run) -> list[sp.csr_array]:
        layers = run.context.layers.values()
        return [run.links_of(layer) for layer in layers] or [run.links]

    def _layer_weights(self, run: Run, rows: Tensor, layers: list[sp.csr_array]) -> np.ndarray:
        return run.state.array("layer_weights", lambda: weigh_layers(rows, layers, run.state))
