"""Carry tables with a row for each fitted node into another graph."""

import copy

import numpy as np
import scipy.sparse as sp

from skembed.graph import keep_entries
from skembed.linalg import row_normalised
from skembed.steps._step import Step


def fold_in(step: Step, known: np.ndarray, links: sp.csr_array) -> Step:
    """Return a copy of the step with each by-node table in the order of another graph.

    ``known`` is each node's fitted row, or -1. New nodes are folded in from the known
    ones outward: each gets the mean row of its neighbours that already have one.
    """
    tables = {name: getattr(step, name)[known] for name in step.node_tables()}
    tables = {name: t.astype(np.float32) if t.dtype == np.half else t for name, t in tables.items()}
    is_placed = known >= 0
    waiting = np.flatnonzero(~is_placed)
    for table in tables.values():
        table[waiting] = 0
    inheriting = [tables[name] for name, is_inherited in step.node_tables().items() if is_inherited]
    while len(waiting) and inheriting:
        edges = links[waiting]
        edges = keep_entries(edges, is_placed[edges.indices])
        is_reached = np.diff(edges.indptr) > 0
        reached, means = waiting[is_reached], row_normalised(edges[is_reached])
        for table in inheriting:
            flat = table.reshape(len(table), -1)
            flat[reached] = means @ flat
        is_placed[reached] = True
        neighbours = np.unique(links[reached].indices)
        waiting = neighbours[~is_placed[neighbours]]
    step = copy.copy(step)
    vars(step).update(tables)
    return step
