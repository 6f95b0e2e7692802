"""Embed new nodes from their own edges, after one pass over the fitted graph.

No fitted node reads a new one. So a new node needs only its own edges, and the rows that its
fitted neighbours hand on in each hop. The pass keeps those rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from skembed._engine.runner import fold_in, run_steps
from skembed._engine.step import LINKS, Step
from skembed._engine.steps.edges import Source
from skembed._numeric.kept_rows import Keep, Reuse
from skembed._utils.limits import total_memory
from skembed.graph import Piece

#: More new nodes than this at once are a batch job, for which no rows are kept.
MOST_NODES_TO_SERVE = 1024
_MEMORY_SHARE = 0.5


@dataclass
class Server:
    """Fitted steps, and what the fitted nodes hand on in them."""

    steps: Mapping[str, Step]
    kept: Keep

    @classmethod
    def prepare(cls, steps: Mapping[str, Step], graph: Source) -> "Server | None":
        """Make the pass. Return None if new nodes need the whole graph, or the rows do not fit."""
        if not all(step.can_serve(graph) for step in steps.values()):
            return None
        kept = Keep(most_bytes=_MEMORY_SHARE * total_memory())
        try:
            run_steps(steps, graph, [LINKS, list(steps)[-1]], kept=kept)  # `fold_in` reads links
        except MemoryError:
            return None
        return cls(steps, kept)

    def embed(self, piece: Piece, graph: Source) -> Tensor:
        """Return a row for each node of the piece. Only those of the wanted nodes are right."""
        old = piece.nodes[: piece.n_old]
        known = np.append(old, np.full(len(piece.nodes) - len(old), -1))
        kept = Reuse(self.kept.tables, old)
        return run_steps(fold_in(self.steps, graph, known, kept), graph, kept=kept)[0]
