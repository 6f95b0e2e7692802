"""The contract that every embedding estimator keeps."""

import copy
import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from skembed._labels import refuse_unknown_marker
from skembed._limits import require_memory
from skembed._parameters import BOOLEAN, RANDOM_STATE, Rule, check_parameters, integer, make_rng
from skembed.base._cache import FITS
from skembed.base._devices import torch_scope
from skembed.base._migrations import upgrade_
from skembed.base._output import check_input_features, indexed_by
from skembed.base._run import Run
from skembed.graph import (
    Context,
    Graph,
    Schema,
    as_graph,
    context_of,
    plain,
    require_labels_in_order,
)
from skembed.linalg._state import State, follow_nodes, has_node_tables, needs_known_nodes

WIDTH = integer(1, 8192)

# These change how a result is reached, but not the result.
_HANDLING = ("cache", "callbacks", "inductive", "verbose", "warm_start")
# These may also change between a fit and a warm start or a transform.
_SCHEDULE = (
    "batch_size",
    "device",
    "learning_rate",
    "max_epochs",
    "n_iter_no_change",
    "n_jobs",
    "random_state",
    "tol",
    "walks_per_epoch",
)


@indexed_by(as_graph)
class BaseEmbedding(TransformerMixin, BaseEstimator, ABC):
    """Fit, transform, caching and validation. A method adds `_embed` and its ``_rules``."""

    n_components: int
    random_state: Any
    cache: bool
    inductive: bool
    warm_start: bool

    embedding_: np.ndarray
    history_: list[dict[str, Any]]
    state_: dict[str, np.ndarray]
    schema_: Schema

    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_components": WIDTH,
        "random_state": RANDOM_STATE,
        "cache": BOOLEAN,
        "inductive": BOOLEAN,
        "warm_start": BOOLEAN,
        "verbose": BOOLEAN | integer(0),
    }
    _reads_attributes: ClassVar[bool] = True
    _reads_layers: ClassVar[bool] = False
    _looks_up: ClassVar[bool] = False

    @abstractmethod
    def _embed(self, run: Run) -> torch.Tensor:
        """Return a row for each of ``run.wanted``, learning whatever ``run.state`` lacks."""

    def _sizes(self, context: Context) -> dict[str, float]:
        """Return about how many floats a fit holds, by the parameter that sets the number."""
        return {"n_components": 2.0 * context.n_nodes * self.n_components}

    def _uses_labels(self) -> bool:
        return False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn a vector for every node of the graph behind ``X``.

        Parameters
        ----------
        X : Graph, networkx graph or square sparse matrix
            Of a view, the whole graph is used, unless ``inductive=True``.
        y : array-like of shape (n_selected_nodes,), default=None
            Ignored, unless the estimator was asked to use labels.
        """
        check_parameters(self, self._rules)
        graph = as_graph(X)
        require_labels_in_order(graph, y)
        if self.inductive and not len(graph):
            raise ValueError("With inductive=True, X must select at least one node.")
        context = context_of(graph.subgraph() if self.inductive else graph)
        self._check_size(context)
        resumes = self.warm_start and hasattr(self, "embedding_")
        if resumes:
            self._check_same_space()
        run = self._continue(context, "resume") if resumes else self._start(context)
        if self._uses_labels():
            run.labelled, run.labels = _encode_labels(graph, y, run.context)

        if resumes or not self._is_cacheable():
            learned = self._learn(run)
        else:
            settings = repr(self._parameters_except(_HANDLING))
            key = (type(self), settings, context.schema.fingerprint)
            learned = FITS.get(key, lambda: self._learn(run), _n_bytes)

        # One update at the very end, so that a failed fit changes nothing.
        self.__dict__.update(
            learned,
            schema_=run.context.schema,
            source_=context_of(graph).schema.fingerprint,
            settings_=copy.deepcopy(self._parameters_except(_HANDLING + _SCHEDULE)),
            n_features_in_=run.context.schema.n_columns,
        )
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the vectors of the selected nodes, without training.

        On the fitted graph this is a look-up. Any other graph is embedded in the
        fitted space, with its nodes matched by id or by descent from the same graph.

        Parameters
        ----------
        X : Graph, networkx graph or square sparse matrix

        Returns
        -------
        ndarray of shape (n_selected_nodes, n_components), float32
        """
        check_is_fitted(self)
        context, nodes = context_of(X), X.indices
        if context.schema.fingerprint == self.schema_.fingerprint:
            return self.embedding_[nodes]
        rows = np.full(len(nodes), -1)
        # After an inductive fit, the fitted part of the same graph is a look-up too.
        if self._looks_up or context.schema.fingerprint == self.source_:
            rows = self.schema_.locate(context.schema)[nodes]
        vectors = self.embedding_[rows]
        if (rows < 0).any():
            with self._transforming(context) as (fitted, run):
                run.wanted = nodes[rows < 0]
                vectors[rows < 0] = fitted._embed(run).numpy(force=True)
        return vectors

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns, such as ``dane0``."""
        check_is_fitted(self)
        check_input_features(self.schema_, input_features)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(self.embedding_.shape[1])], object)

    @property
    def node_ids_(self) -> pd.Index:
        """The id of each row of ``embedding_``."""
        return self.schema_.index

    @property
    def loss_curve_(self) -> list[float]:
        """The total training loss of each epoch."""
        return [epoch["train_loss"] for epoch in self.history_]

    @property
    def n_iter_(self) -> int:
        """The number of epochs that the last fit ran."""
        return len(self.history_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.allow_nan = True
        tags.target_tags.required = self._uses_labels()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        upgrade_(state, state)
        super().__setstate__(state)

    def _learn(self, run: Run) -> dict[str, Any]:
        with torch_scope():
            embedding = self._embed(run).numpy(force=True)
        if not np.isfinite(embedding.sum(dtype=float)):
            raise FloatingPointError("Training diverged. Lower learning_rate.")
        return {"embedding_": embedding, "history_": run.history, "state_": run.state.arrays}

    def _start(self, context: Context) -> Run:
        return Run(context, self._state({}), "fit")

    def _continue(self, context: Context, mode: Any) -> Run:
        """Return a run on another graph, with the fitted state matched to it."""
        if self._reads_attributes:
            context = context.in_columns_of(self.schema_)
        if self._reads_layers:
            context = context.in_layers_of(self.schema_)
        known = self.schema_.locate(context.schema)
        run = Run(context, self._state(dict(self.state_)), mode, known)
        if not has_node_tables(self.state_):
            return run
        if (known < 0).all() and needs_known_nodes(self.state_):
            raise ValueError(
                f"No node of this graph matches a node that {type(self).__name__} was fitted on. "
                "Give both graphs node_ids of the same type, or grow the fitted graph with "
                "add_nodes and add_edges. For an unrelated graph, fit a new estimator."
            )
        run.state.arrays.update(follow_nodes(self.state_, known, run.links))
        return run

    def _state(self, arrays: dict[str, np.ndarray]) -> State:
        return State(
            arrays, make_rng(self.random_state), torch.device(getattr(self, "device", "cpu"))
        )

    @contextmanager
    def _transforming(self, context: Context) -> Iterator[tuple[Self, Run]]:
        """Yield a run on a graph, and a copy of this estimator that ignores ``set_params``."""
        fitted = copy.copy(self)
        fitted.__dict__.update(self.settings_, verbose=False)
        if not isinstance(self.random_state, numbers.Integral):
            fitted.random_state = 0  # the same input must give the same output
        if not torch.cuda.is_available():
            fitted.__dict__.update(device="cpu")
        check_parameters(fitted, self._rules)
        with torch_scope():
            yield fitted, fitted._continue(context, "transform")

    def _parameters_except(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {k: plain(v) for k, v in self.get_params(deep=False).items() if k not in names}

    def _is_cacheable(self) -> bool:
        is_shaped_by_call = (
            self.inductive or self._uses_labels() or getattr(self, "callbacks", None)
        )
        return (
            self.cache and isinstance(self.random_state, numbers.Integral) and not is_shaped_by_call
        )

    def _check_size(self, context: Context) -> None:
        sizes = self._sizes(context)
        job = f"{type(self).__name__} on {context.n_nodes:,} nodes"
        require_memory(4 * sum(sizes.values()), job, f"Lower {max(sizes, key=sizes.__getitem__)}.")

    def _check_same_space(self) -> None:
        for name, fitted in self.settings_.items():
            if getattr(self, name) != fitted:
                raise ValueError(
                    f"A warm start stays in the fitted space, so {name} must stay {fitted!r}. "
                    "Set warm_start=False to start afresh."
                )


def _encode_labels(graph: Graph, y: Any, fitted: Context) -> tuple[np.ndarray, np.ndarray]:
    """Return the selected nodes' positions in the fitted graph, and their class numbers."""
    if y is None:
        raise ValueError("semi_supervised=True requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    if len(y) != len(graph) or not len(y):
        raise ValueError(
            f"y has {len(y)} labels for {len(graph)} selected nodes. "
            "With few labels, fit on graph[labelled]."
        )
    if pd.isna(y).any():
        node = graph.node_ids.tolist()[pd.isna(y).argmax()]
        raise ValueError(f"The label of node {node!r} is missing. Fit on graph[labelled].")
    refuse_unknown_marker(y)
    check_classification_targets(y)
    nodes = fitted.schema.locate(context_of(graph).schema)[graph.indices]
    return nodes, np.unique(y, return_inverse=True)[1]


def _n_bytes(learned: dict[str, Any]) -> int:
    return sum(array.nbytes for array in (learned["embedding_"], *learned["state_"].values()))
