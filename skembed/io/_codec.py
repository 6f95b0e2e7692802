"""Graphs and estimators as JSON and plain arrays, as docs/reference/file-format.md describes."""

import datetime
import uuid
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

import skembed
from skembed._stored import FORMAT_KEY, upgrade_schema, with_scopes
from skembed._stored.format3 import without_retired
from skembed.graph import (
    ColumnGroup,
    Columns,
    Context,
    Events,
    Graph,
    Parsing,
    Roles,
    Schema,
    as_index,
    context_of,
    plain,
    view,
)

# The only classes that a file can name, with the module that exports each.
_ESTIMATORS = {name: "skembed" for name in skembed.__all__ if name[0].isupper()} | {
    "EdgeEmbedder": "skembed.link_prediction",
    "LinkPredictor": "skembed.link_prediction",
    "PairFeatures": "skembed.link_prediction",
    "NeighborFeatures": "skembed.preprocessing",
    "NeighborTargetEncoder": "skembed.preprocessing",
    "NodeAttributes": "skembed.preprocessing",
    "NodeEncoder": "skembed.preprocessing",
}
del _ESTIMATORS["Graph"]
_RECORDS = {c.__name__.lower(): c for c in (ColumnGroup, Columns, Events, Parsing, Roles, Schema)}
# scikit-learn has no public way to read what `set_output` was given.
_OUTPUT_SETTING = "_sklearn_output_config"


def _estimator_class(name: str) -> Any:
    return getattr(import_module(_ESTIMATORS[name]), name)


class Encoder:
    """Turn a value into JSON data, collecting its arrays in ``arrays``."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []

    def __call__(self, value: Any, name: str) -> Any:
        value = plain(value)
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self(item, name) for item in value]
        kind, content = self._tagged(value, name)
        return {kind: content}

    def _tagged(self, value: Any, name: str) -> tuple[str, Any]:
        if isinstance(value, tuple):
            return "tuple", self(list(value), name)
        if isinstance(value, dict):
            return "dict", [[self(key, name), self(item, name)] for key, item in value.items()]
        if isinstance(value, datetime.datetime):
            return "time", [value.isoformat(), value.tzinfo and str(value.tzinfo)]
        if isinstance(value, datetime.date | uuid.UUID):
            return type(value).__name__.lower(), str(value)
        if isinstance(value, bytes):
            return "bytes", value.hex()
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.arrays.append(value)
            return "array", len(self.arrays) - 1
        if isinstance(value, sp.csr_array):
            return "csr", self([value.data, value.indices, value.indptr, *value.shape], name)
        if isinstance(value, pd.Index):
            return "ids", self._ids(value)
        if isinstance(value, np.ndarray) and all(isinstance(item, str) for item in value):
            return "names", value.tolist()
        if type(value) in _RECORDS.values():
            parts = {f.name: getattr(value, f.name) for f in fields(value)}
            return type(value).__name__.lower(), self._by_name(parts)
        if isinstance(value, Graph):
            context = context_of(value)
            is_whole = np.array_equal(value.indices, np.arange(context.n_nodes))
            parts = {f.name: getattr(context, f.name) for f in fields(context)}
            return "graph", self._by_name(
                parts | {"selection": None if is_whole else value.indices}
            )
        kind = type(value).__name__
        if kind in _ESTIMATORS and type(value) is _estimator_class(kind):
            parameters = value.get_params(deep=False)
            if "device" in parameters:
                parameters["device"] = str(parameters["device"])
            fitted = {key: item for key, item in value.__getstate__().items() if key.endswith("_")}
            return "estimator", {
                "class": kind,
                "parameters": self._by_name(parameters),
                "fitted": self._by_name(fitted),
                "output": getattr(value, _OUTPUT_SETTING, {}).get("transform"),
            }
        raise TypeError(
            f"Cannot save {name}: a {kind} has no form without pickle. "
            "Store pipelines and other libraries' models with joblib, and set callbacks to None."
        )

    def _by_name(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self(value, name) for name, value in values.items()}

    def _ids(self, ids: pd.Index) -> Any:
        if isinstance(ids.dtype, np.dtype) and ids.dtype.kind in "iufmM":
            return self(ids.to_numpy(), "node_ids")
        if ids.inferred_type == "string":
            return ids.tolist()
        return [self(node, f"the node id {node!r}") for node in ids]


class Decoder:
    """Rebuild what `Encoder` wrote in the format ``number``, given a way to read its arrays."""

    def __init__(
        self, read_array: Callable[[int], np.ndarray], number: int, *, is_mapped: bool = False
    ) -> None:
        self._number, self._is_mapped = number, is_mapped
        self._builders: dict[str, Callable[[Any], Any]] = {
            "array": read_array,
            "tuple": lambda items: tuple(self(items)),
            "dict": lambda pairs: dict(self(pairs)),
            "ids": lambda ids: (as_index if isinstance(ids, list) else pd.Index)(self(ids)),
            "time": lambda parts: pd.Timestamp(parts[0], tz=parts[1]),
            "date": datetime.date.fromisoformat,
            "uuid": uuid.UUID,
            "bytes": bytes.fromhex,
            **{name: partial(self._record, cls) for name, cls in _RECORDS.items()},
            "names": lambda names: np.array(names, object),
            "csr": self._matrix,
            "graph": self._graph,
            "estimator": self._estimator,
        }

    def __call__(self, data: Any) -> Any:
        if isinstance(data, list):
            return [self(item) if isinstance(item, list | dict) else item for item in data]
        if isinstance(data, dict):
            ((kind, content),) = data.items()
            return self._builders[kind](content)
        return data

    def _by_name(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self(value) for name, value in values.items()}

    def _record(self, cls: type, parts: dict[str, Any]) -> Any:
        values = self._by_name(parts)
        return cls(**upgrade_schema(values) if cls is Schema else values)

    def _matrix(self, parts: Any) -> sp.csr_array:
        *arrays, n_rows, n_columns = self(parts)
        matrix = sp.csr_array(tuple(arrays), shape=(n_rows, n_columns))
        matrix.check_format(full_check=True)  # compiled code trusts the indices
        return matrix

    def _graph(self, data: Any) -> Graph:
        parts = self._by_name(data)
        selection = parts.pop("selection")
        context = Context(**parts)
        if self._is_mapped:  # no attribute is an index, so they can stay unread
            replace(context, attributes=np.empty((context.n_nodes, 0))).check()
        else:
            context.check()
        context = replace(context, schema=with_scopes(context))
        return view(context) if selection is None else view(context)[selection]

    def _estimator(self, data: Any) -> Any:
        parameters, fitted = self._by_name(data["parameters"]), self._by_name(data["fitted"])
        estimator = _estimator_class(data["class"])(**without_retired(parameters))
        if not all(name.endswith("_") and not name.startswith("_") for name in fitted):
            raise ValueError(f"unexpected fitted attributes {list(fitted)}")
        is_numbered = FORMAT_KEY in estimator.__getstate__()
        estimator.__setstate__(
            parameters | fitted | ({FORMAT_KEY: self._number} if is_numbered else {})
        )
        return estimator.set_output(transform=data["output"]) if data["output"] else estimator
