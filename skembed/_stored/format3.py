"""Format 3, from release 0.3, in the terms of format 4."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from skembed.graph import (
    COUNTED,
    Column,
    ColumnGroup,
    Columns,
    Context,
    EncodedTable,
    Parsing,
    Schema,
)

#: Parameters that estimators no longer have.
RETIRED_PARAMETERS = ("masking",)
_KINDS = {
    "Bends": "RandomPlanes",
    "Directions": "StructuralBasis",
    "MaskedBends": "RandomLayer",
    "Opposition": "Heterophily",
    "OwnValues": "OwnAttributes",
    "Surroundings": "NeighbourMeans",
}
# What other estimators than embeddings have gained, by a fitted attribute that all of them had.
GAINED: dict[str, tuple[str, dict[str, Any]]] = {
    "EdgeEmbedder": ("estimator_", {"schema_": None, "edges_": None}),  # format 1 kept no edges
    "NodeEncoder": ("embedding_", {"counts_new_edges_": False}),
    "PairFeatures": ("names_", {"directions_": {}}),  # every layer was read as it was listed
}


def to_format_4(state: dict[str, Any]) -> dict[str, Any]:
    """Some kinds of step have new names, and the random layer is no longer trained."""
    state = without_retired(state)
    if "settings_" in state:
        state["settings_"] = without_retired(state["settings_"])
    if "steps_" in state:
        renamed = {name: _renamed(step) for name, step in state["steps_"]["steps"].items()}
        state["steps_"] = state["steps_"] | {"steps": renamed}
    return state


def without_retired(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if name not in RETIRED_PARAMETERS}


def _renamed(step: dict[str, Any]) -> dict[str, Any]:
    if step["kind"] == "MaskedBends":
        step = step | {"settings": {"width": step["settings"]["width"]}}
    return step | {"kind": _KINDS.get(step["kind"], step["kind"])}


def columns_in_groups(stored: Iterable[tuple[Any, ...]]) -> Columns:
    """Return the groups of stored columns, which before format 3 had only two fields."""
    kinds = {"tag": "tags", "word": "text", "mark": "flag"}
    runs: defaultdict[tuple[str, str], list[tuple[int, Column]]] = defaultdict(list)
    for position, column in enumerate(Column(*parts) for parts in stored):
        name, kind = column.name, kinds.get(column.kind, column.kind)
        kind = kind or ("unknown" if column.category is None else "category")
        stem, _, number = name.rpartition("_")
        if stem and kind == "number" and number == str(len(runs.get((stem, "vector"), ()))):
            name, kind = stem, "vector"
        runs[name, kind].append((position, column))
    groups = []
    for (name, kind), run in runs.items():
        first = run[0][1]
        if kind in COUNTED:
            values = tuple(str(column.category) for _, column in run)
            is_sorted = kind != "category" or list(values) == sorted(values)
            parsing = Parsing(order="text" if is_sorted else values)
            groups.append(ColumnGroup(name, kind, values, parsing=parsing))
        elif len(run) > 1:
            groups.append(ColumnGroup(name, kind, length=len(run)))
        else:
            kind, is_mark = "number" if kind == "vector" else kind, first.kind == "mark"
            groups.append(ColumnGroup(first.name, kind, (), 1, first.origin, is_mark))
    order = tuple(position for run in runs.values() for position, _ in run)
    return Columns(tuple(groups), None if order == tuple(range(len(order))) else order)


def with_scopes(context: Context) -> Schema:
    """Return a graph's schema with the node types and layers of its columns, if it lacks them."""
    schema, events = context.schema, context.events

    def lack_scopes(columns: Columns | None) -> bool:
        return columns is not None and any(group.applies_to is None for group in columns.groups)

    if lack_scopes(schema.columns):
        schema = replace(schema, columns=context.node_table.by_type(context.node_types).columns)
    if events is not None and events.layer_names and lack_scopes(schema.edge_columns):
        rows = EncodedTable(events.attributes, schema.edge_columns)
        columns = rows.with_scopes(events.layers, events.layer_names).columns
        schema = replace(schema, edge_columns=columns or schema.edge_columns)
    return schema
