"""The rows of an edge table, kept for their times and attributes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._cells import read_columns
from skembed.graph._edges import edge_matrix


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """A row for each edge as it was given. Only a graph with times or edge attributes has them."""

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

    def before(self, time: Any) -> "Events":
        """Return the rows that are strictly earlier."""
        return self[self.times < self.read_times(pd.Series([time], name="time"))[0]]

    def ages(self, clock: Any = slice(None)) -> np.ndarray:
        """Return each row's time until the last of the rows ``clock``; for dates, in seconds."""
        assert self.times is not None
        ages: Any = self.times[clock].max() - self.times if len(self.times) else np.zeros(0)
        return ages / np.timedelta64(1, "s") if ages.dtype.kind == "m" else ages

    def read_times(self, cells: pd.Series) -> np.ndarray:
        """Return more times, which must be of the same kind as these."""
        if self.times is None:
            raise ValueError("This graph has no times. Build it with time=.")
        times, _ = as_times(cells, self.zone)
        has_dates = self.times.dtype.kind == "M"
        is_text = pd.api.types.infer_dtype(cells) == "string"  # "2013" is more likely a year
        if (times.dtype.kind == "M") != has_dates or (is_text and not has_dates):
            kind = "dates" if has_dates else "numbers"
            raise ValueError(f"This graph's times are {kind}. Got {cells.iloc[0]!r}.")
        return times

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
        is_all = layer is None or not self.layer_names
        rows = slice(None) if is_all else self.layers == self.layer_names.index(layer)
        return edge_matrix(self.ends[rows, 0], self.ends[rows, 1], n_nodes, self.weights[rows])


def as_times(cells: pd.Series, zone: str | None = None) -> tuple[np.ndarray, str | None]:
    """Return a column as exact numbers, or as times in UTC together with their zone."""
    times = read_columns(cells.infer_objects().to_frame()).iloc[:, 0]
    if times.hasnans:
        raise ValueError(f"The column {cells.name!r} is empty in row {times.isna().argmax()}.")
    if times.dtype.kind in "iuf":
        return times.to_numpy(np.int64 if times.dtype.kind == "i" else float, copy=True), None
    if times.dtype.kind != "M":
        raise ValueError(
            f"The column {cells.name!r} must hold dates or numbers. Got {cells.iloc[0]!r}."
        )
    if zone is not None and pd.Timestamp(cells.iloc[0]).tz is None:
        times = times.dt.tz_localize(None).dt.tz_localize(zone)
    zone = zone or (times.dt.tz and str(times.dt.tz))
    return pd.to_datetime(times, utc=True).dt.tz_localize(None).to_numpy(copy=True), zone
