"""The rows of an edge table, kept for their times and attributes."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._cells import as_floats, parse_cells
from skembed.graph._columns import ColumnGroup, Parsing, Record
from skembed.graph._edges import edge_matrix
from skembed.graph._validation import NameOf, as_csr, check_weights, plain


@dataclass(frozen=True, eq=False, repr=False)
class Events(Record):
    """A row for each edge as it was given, and after those, the reverse of each undirected one.

    Only a graph with times or edge attributes has them.
    """

    #: The positions of each source and target, of shape (n_events, 2).
    ends: np.ndarray
    weights: np.ndarray
    #: Each row's position in ``layer_names``, which is empty in a graph without layers.
    layers: np.ndarray
    layer_names: tuple[Hashable, ...]
    attributes: sp.csr_array
    #: Numbers, or times in UTC. A time without a zone is read in ``zone``.
    times: np.ndarray | None
    zone: str | None

    def parts(self) -> tuple[Any, ...]:
        return self.ends, self.weights, self.layers, self.attributes, self.times

    def check(self, n_nodes: int) -> None:
        sizes = {part.shape[0] for part in self.parts() if part is not None}
        is_inside = self.ends.shape[1:] == (2,) and ((self.ends >= 0) & (self.ends < n_nodes)).all()
        if len(sizes) > 1 or not is_inside:
            raise ValueError("The rows of the edges do not fit the graph.")

    def __getitem__(self, rows: Any) -> "Events":
        parts: list[Any] = [None if part is None else part[rows] for part in self.parts()]
        ends, weights, layers, attributes, times = parts
        return Events(ends, weights, layers, self.layer_names, attributes, times, self.zone)

    def ages(self, clock: Any = slice(None)) -> np.ndarray:
        """Return each row's time until the last of the rows ``clock``; for dates, in seconds."""
        assert self.times is not None
        ages: Any = self.times[clock].max() - self.times if len(self.times) else np.zeros(0)
        return ages / np.timedelta64(1, "s") if ages.dtype.kind == "m" else ages

    def read_times(self, cells: pd.Series, known: Parsing) -> tuple[np.ndarray, Parsing]:
        """Return more times, which must be of the same kind as these, and how they are written."""
        if self.times is None:
            raise ValueError("This graph has no times. Build it with time=.")
        times, _, parsing = as_times(cells, known, self.zone)
        has_dates = self.times.dtype.kind == "M"
        # Unless the graph's own numbers were text, "2013" is more likely a year.
        is_year = pd.api.types.infer_dtype(cells) == "string" and known.unit is None
        if (times.dtype.kind == "M") != has_dates or (is_year and not has_dates):
            kind = "dates" if has_dates else "numbers"
            raise ValueError(f"This graph's times are {kind}. Got {cells.iloc[0]!r}.")
        return times, parsing

    def in_layers(self, names: Collection[Hashable]) -> np.ndarray:
        """Return whether each row is in one of these layers. Without layers, any name means all."""
        numbers = [number for number, name in enumerate(self.layer_names) if name in names]
        return np.isin(self.layers, numbers if self.layer_names or not names else [0])

    def are_reverses(self, undirected: Collection[Hashable]) -> np.ndarray:
        """Return whether each row is only there as the reverse of a given one."""
        n_paired = np.count_nonzero(self.in_layers(undirected) & np.not_equal(*self.ends.T))
        return np.arange(len(self.ends)) >= len(self.ends) - n_paired // 2

    def with_missing_reverses(self, layers: Mapping[Hashable, sp.csr_array]) -> "Events":
        """Return the rows, followed by the reverses that these layers lack."""
        is_turned = np.zeros(len(self.ends), bool)
        for name, matrix in layers.items():
            if len(rows := np.flatnonzero(self.in_layers([name]))):
                is_turned[rows] = matrix[self.ends[rows, 1], self.ends[rows, 0]] == 0
        return self.with_reverses(is_turned)

    def with_reverses(self, is_undirected: np.ndarray | bool) -> "Events":
        rows, ends = with_reverses(self.ends, is_undirected)
        return replace(self[rows], ends=ends)

    def among(self, nodes: np.ndarray, n_nodes: int) -> "Events":
        """Return the rows between these nodes, renumbered in their order."""
        numbers = np.full(n_nodes, -1, np.int32)
        numbers[nodes] = np.arange(len(nodes))
        renumbered = replace(self, ends=numbers[self.ends])
        return renumbered[(renumbered.ends >= 0).all(axis=1)]

    def still_in(self, adjacency: Any, layers: Mapping[Hashable, sp.csr_array]) -> "Events":
        """Drop the rows whose edge or layer is gone, so that a hidden edge leaves no trace."""
        is_kept = np.zeros(len(self.ends), bool)
        only = [adjacency if adjacency is not None else next(iter(layers.values()))]
        for number, matrix in enumerate(
            map(layers.get, self.layer_names) if self.layer_names else only
        ):
            rows = np.flatnonzero(self.layers == number)
            if matrix is not None and len(rows):
                is_kept[rows] = matrix[self.ends[rows, 0], self.ends[rows, 1]] > 0
        return self if is_kept.all() else self[is_kept]

    def matrix(self, n_nodes: int, layer: Hashable | None = None) -> sp.csr_array:
        """Return the summed weights of one layer's rows, or of all."""
        rows = slice(None) if layer is None else self.in_layers([layer])
        return edge_matrix(self.ends[rows, 0], self.ends[rows, 1], n_nodes, self.weights[rows])

    def matrices(self, n_nodes: int, layers: Collection[Hashable]) -> dict[str, Any]:
        """Return the graph's ``layers`` of these names or, without any, its ``adjacency``."""
        if not layers:
            return {"adjacency": as_csr(self.matrix(n_nodes), "adjacency"), "layers": {}}
        rows = pd.Series(self.layers).groupby(self.layers).indices
        numbers = {name: number for number, name in enumerate(self.layer_names)}

        def matrix(name: Hashable) -> sp.csr_array:
            at = rows.get(numbers.get(name, 0), slice(0))
            sources, targets = self.ends[at].T
            return as_csr(edge_matrix(sources, targets, n_nodes, self.weights[at]), "layers")

        return {"adjacency": None, "layers": {name: matrix(name) for name in layers}}


def edge_namer(ends: np.ndarray, ids_at: Callable[[np.ndarray], pd.Index]) -> NameOf:
    """Return a function from the row of an edge to the ids of its ends."""
    return lambda row: tuple(map(plain, ids_at(ends[row])))


def as_weights(
    cells: Any, n_edges: int, known: Parsing, name_edge: NameOf
) -> tuple[np.ndarray, Parsing]:
    """Return checked weights, by default ones, and how they are written."""
    if cells is None:
        return np.ones(n_edges, np.float32), known
    cells = pd.Series(cells)
    if len(cells) != n_edges:
        raise ValueError(f"There are {len(cells)} weights for {n_edges} edges.")
    name = "weights" if cells.name is None else cells.name
    try:
        group = ColumnGroup(str(name), "number", parsing=known)
        _, values, parsing = parse_cells(cells.rename(name), group)
    except ValueError as error:
        raise ValueError(f"Weights must be numbers. {error}") from None
    with np.errstate(over="ignore"):
        weights = as_floats(values).astype(np.float32)
    check_weights(weights, name_edge, "the edges")
    return weights, parsing


def with_reverses(ends: np.ndarray, is_undirected: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return each edge's row and ends, followed by those of the undirected edges, turned."""
    turned = np.flatnonzero(is_undirected & np.not_equal(*ends.T))
    return np.append(np.arange(len(ends)), turned), np.vstack([ends, ends[turned, ::-1]])


def as_times(
    cells: pd.Series, known: Parsing, zone: str | None = None
) -> tuple[np.ndarray, str | None, Parsing]:
    """Return a column as exact numbers or as times in UTC, their zone, and how they are written."""
    _, times, parsing = parse_cells(cells.infer_objects(), ColumnGroup("time", parsing=known))
    if times.hasnans:
        raise ValueError(f"The column {cells.name!r} is empty in row {times.isna().argmax()}.")
    if times.dtype.kind in "iuf":
        return (
            times.to_numpy(np.int64 if times.dtype.kind == "i" else float, copy=True),
            None,
            parsing,
        )
    if times.dtype.kind != "M":
        raise ValueError(
            f"The column {cells.name!r} must hold dates or numbers. Got {cells.iloc[0]!r}."
        )
    if zone is not None and pd.Timestamp(cells.iloc[0]).tz is None:
        times = times.dt.tz_localize(None).dt.tz_localize(zone)
    zone = zone or (times.dt.tz and str(times.dt.tz))
    return pd.to_datetime(times, utc=True).dt.tz_localize(None).to_numpy(copy=True), zone, parsing
