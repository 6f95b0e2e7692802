"""Apply fitted steps to a graph: in `transform`, in a warm start, and to serve new nodes."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from skembed._engine.step import GRAPH, LINKS, Fitting, Step, Training
from skembed._engine.steps.edges import Source
from skembed._numeric.kept_rows import NOTHING_KEPT, KeptRows
from skembed._numeric.propagation import row_normalised
from skembed._numeric.tables import map_columns, map_rows
from skembed._utils.progress import StepBar
from skembed.graph import keep_entries


def apply_step(
    step: Step, tables: Sequence[Any], spare: Sequence[Any] = (), kept: KeptRows = NOTHING_KEPT
) -> Any:
    """Return a step's output, a block at a time if it allows. ``spare`` tables are used up."""
    if step.takes_kept_rows and kept is not NOTHING_KEPT:
        return step.apply(*tables, kept=kept)
    if step.splits_by == "rows":
        return map_rows(step.apply, *tables, spare=spare)
    if step.splits_by == "columns":
        return map_columns(step.apply, *tables, is_spare=any(tables[0] is table for table in spare))
    return step.apply(*tables)


def run_steps(
    steps: Mapping[str, Step],
    graph: Source,
    wanted: Sequence[str] | None = None,
    *,
    kept: KeptRows = NOTHING_KEPT,
    fitting: Fitting | None = None,
    progress: StepBar | None = None,
) -> list[Any]:
    """Run the steps in order, and return the ``wanted`` outputs, by default the last.

    With a ``fitting``, the trained steps first train on, in place.
    """
    wanted, progress = list(steps)[-1:] if wanted is None else wanted, progress or StepBar()
    trains = {name for name, step in steps.items() if fitting and isinstance(step, Training)}
    reads = {name: step.inputs + step.using * (name in trains) for name, step in steps.items()}
    # Going backwards finds the steps that are needed, and after which one each output can go.
    last_reader: dict[str, str | None] = dict.fromkeys(wanted)
    for name in reversed(list(steps)):
        if name in last_reader:
            last_reader = dict.fromkeys(reads[name], name) | last_reader

    outputs: dict[str, Any] = {GRAPH: graph}
    for name in filter(last_reader.__contains__, steps):
        step, output = steps[name], None
        tables = [
            outputs[source] if source in outputs else _array(steps, source)
            for source in reads[name]
        ]
        spare = [outputs.pop(s) for s in set(reads[name]) & set(outputs) if last_reader[s] == name]
        with progress.step(f"applying {name}"):
            if fitting and isinstance(step, Training):
                output = step.resume(fitting.for_step(name), *tables)
            if output is None:
                output = apply_step(step, tables[: len(step.inputs)], spare, kept.under(name))
        outputs[name] = output
    return [outputs[name] for name in wanted]


def _array(steps: Mapping[str, Step], source: str) -> Any:
    """Return a fitted array that is named as in ``"sketch.basis_"``."""
    name, array = source.split(".")
    return steps[name].arrays[array]


def fold_in(
    steps: Mapping[str, Step], graph: Source, known: np.ndarray, kept: KeptRows = NOTHING_KEPT
) -> dict[str, Step]:
    """Return the steps for another graph, given each of its nodes' fitted row, or -1."""
    if not any(step.node_tables() for step in steps.values()):
        return dict(steps)
    (links,) = run_steps(steps, graph, [LINKS], kept=kept)
    return {
        name: _folded_in(step, known, links) if step.node_tables() else step
        for name, step in steps.items()
    }


def _folded_in(step: Step, known: np.ndarray, links: sp.csr_array) -> Step:
    """Return a copy of the step with each by-node table in the order of another graph.

    New nodes are folded in from the known ones outward: each gets the mean row of its
    neighbours that already have one.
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
