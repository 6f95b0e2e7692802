"""The contract that every embedding estimator keeps."""

import copy
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d
from torch import Tensor

from skembed._engine.cache import FITS
from skembed._engine.devices import torch_scope
from skembed._engine.parameters import declarations
from skembed._engine.recipe import Output, Recipe
from skembed._engine.runner import fold_in, run_steps
from skembed._engine.serving import MOST_NODES_TO_SERVE, Server
from skembed._engine.step import Fitting, Step, Training, restore_steps, store_steps
from skembed._engine.steps.edges import Source
from skembed._engine.steps.linear import Align
from skembed._engine.steps.rows import Named
from skembed._numeric.memory import copy_on_write
from skembed._numeric.tables import Table
from skembed._results import check_input_features, indexed_by, numbered
from skembed._stored import FORMAT, FORMAT_KEY, upgrade_embedding
from skembed._utils.labels import refuse_unknown_marker
from skembed._utils.limits import require_memory
from skembed._utils.progress import StepBar
from skembed._utils.rules import make_rng
from skembed._utils.training import Schedule
from skembed.graph import (
    Context,
    CountingNewEdges,
    Graph,
    Grown,
    Schema,
    as_graph,
    context_of,
    parts_of,
    plain,
    require_labels_in_order,
)

_ALIGNING_NODES = 100_000
_SCHEDULE = tuple(field.name for field in fields(Schedule))
# All other parameters shape the space, and must stay the same for a warm start.
_MAY_CHANGE = (*_SCHEDULE, "cache", "cv", "device", "inductive", "random_state", "warm_start")
# For each estimator, its steps and what it has prepared from them. That is no part of its state.
_SERVERS: WeakKeyDictionary[Any, tuple[Any, Server | None]] = WeakKeyDictionary()
_LATER_VECTORS: WeakKeyDictionary[Any, tuple[Any, str, np.ndarray]] = WeakKeyDictionary()

Steps = dict[str, Step]


@indexed_by(as_graph)
class BaseEmbedding(TransformerMixin, BaseEstimator, ABC):
    """Fit, transform, caching and validation. A method adds its parameters and `_recipe`."""

    n_components: int
    # For a method that does not have these parameters:
    random_state: Any = 0
    cache: bool = True
    inductive: bool = False
    warm_start: bool = False
    device: Any = "cpu"
    callbacks: list[Any] | None = None
    verbose: int = False

    embedding_: np.ndarray
    steps_: dict[str, Step]
    schema_: Schema

    #: Whether a known node keeps its vector in any graph.
    _looks_up: ClassVar[bool] = False

    @abstractmethod
    def _recipe(self, recipe: Recipe) -> Output:
        """Add the method's steps, and return the last, whose output is the embedding."""

    def _sizes(self, context: Context) -> dict[str, float]:
        """Return about how many floats a fit holds, by the parameter that sets the number."""
        return {"n_components": 2.0 * context.n_nodes * self.n_components}

    def _as_read(self, context: Context) -> Context:
        """Return the graph in the directions that a fit reads."""
        return context.as_read

    def _uses_labels(self) -> bool:
        return False

    def _read_labels(self, y: Any, n_nodes: int) -> Any:
        """Return the labels as the steps need them; by default, as class numbers."""
        y = column_or_1d(y, warn=True)
        refuse_unknown_marker(y)
        check_classification_targets(y)
        return np.unique(y, return_inverse=True)[1]

    @property
    def _code_name(self) -> str:
        return type(self).__name__.lower()

    def _column_names(self) -> list[str]:
        return _output_names(self.steps_, self._code_name, self.embedding_.shape[1])

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn a vector for every node of the graph behind ``X``.

        Parameters
        ----------
        X : Graph, networkx graph or square sparse matrix
            Of a view, the whole graph is used, unless ``inductive=True``.
        y : array-like of shape (n_selected_nodes,), default=None
            Ignored, unless the estimator was asked to use labels.
        """
        return self._fit(X, y)

    def _fit(self, X: Any, y: Any, **about_labels: Any) -> Self:
        self._check_parameters()
        graph = as_graph(X)
        require_labels_in_order(graph, y)
        if self.inductive and not len(graph):
            raise ValueError("With inductive=True, X must select at least one node.")
        context = context_of(graph.subgraph() if self.inductive else graph)
        self._check_size(context)
        fitting = self._new_fitting()
        if self._uses_labels():
            _check_labels(graph, y, type(self).__name__)
            nodes = context.schema.locate(context_of(graph).schema)[graph.indices]
            fitting.labelled = nodes, self._read_labels(y, context.n_nodes, **about_labels)

        learn = self._resume if self.warm_start and hasattr(self, "embedding_") else self._learn
        with torch_scope(), self._step_bar() as progress:
            context, steps, rows = learn(context, fitting, progress)
            if rows.numel() and not torch.stack(rows.aminmax()).isfinite().all():
                raise FloatingPointError("Training diverged. Lower learning_rate.")
        embedding, schema = rows.numpy(force=True), context.schema
        # One update at the very end, so that a failed fit changes nothing.
        self.__dict__.update(
            embedding_=embedding,
            steps_=steps,
            schema_=schema,
            source_=context_of(graph).schema.fingerprint,
            settings_=copy.deepcopy(self._parameters(without=_MAY_CHANGE)),
            n_features_in_=schema.n_columns,
        )
        _SERVERS.pop(self, None)
        _LATER_VECTORS.pop(self, None)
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
        return self._transform(X)

    def _transform(self, X: Graph) -> np.ndarray:
        vectors = self._transform_one_way(X)
        counts_new_edges = isinstance(X, CountingNewEdges) and not self._looks_up
        if counts_new_edges and (is_stale := self._have_new_neighbours(X)).any():
            vectors[is_stale] = self._transform_both_ways(X[is_stale])
        return vectors

    def _transform_one_way(self, X: Graph) -> np.ndarray:
        """Return the vectors if new nodes read their neighbours, and no fitted node reads them."""
        if isinstance(grown := parts_of(X), Grown):
            vectors = self._serve(grown, X.indices)
            if vectors is not None:
                return vectors
        context, nodes = context_of(X), X.indices
        if context.schema.fingerprint == self.schema_.fingerprint:
            return self.embedding_[nodes]
        rows = np.full(len(nodes), -1)
        # After an inductive fit, the fitted part of the same graph is a look-up too.
        if self._looks_up or context.schema.fingerprint == self.source_:
            rows = self.schema_.locate(context.schema)[nodes]
        vectors = self.embedding_[rows]
        if (rows < 0).any():
            vectors[rows < 0] = self._embed(context)[nodes[rows < 0]]
        return vectors

    def _transform_both_ways(self, X: Graph) -> np.ndarray:
        """Return the vectors if every edge counts for both its ends. One pass serves a graph."""
        context, steps = context_of(X), self.steps_
        if context.schema.fingerprint == self.schema_.fingerprint:
            return self.embedding_[X.indices]
        kept = _LATER_VECTORS.get(self)
        if kept is None or kept[0] is not steps or kept[1] != context.schema.cache_key:
            rows = self._embed(context, attach_one_way=False)
            if context.schema.fingerprint == self.source_:  # an inductive fit keeps its part apart
                rows[context.schema.locate(self.schema_)] = self.embedding_
            _LATER_VECTORS[self] = kept = steps, context.schema.cache_key, rows
        return kept[2][X.indices]

    def _have_new_neighbours(self, X: Graph) -> np.ndarray:
        """Return whether each selected node is a fitted one with an edge to a new one."""
        grown, nodes = parts_of(X), X.indices
        if isinstance(grown, Grown) and (stage := grown.since(self.schema_.fingerprint)):
            return grown.gained_edges(nodes, stage)
        context = context_of(X)
        if context.schema.fingerprint in (self.schema_.fingerprint, self.source_):
            return np.zeros(len(nodes), bool)
        is_new, edges = self.schema_.locate(context.schema) < 0, context.combined()
        return (~is_new & (edges @ is_new + is_new @ edges > 0))[nodes]

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and return the vectors of the selected nodes.

        Parameters
        ----------
        X : Graph, networkx graph or square sparse matrix
        y : array-like of shape (n_selected_nodes,), default=None
            Ignored, unless the estimator was asked to use labels.
        """
        earlier = dict(vars(self))
        self.fit(X, y)
        if self.inductive or not np.array_equal(X.indices, np.arange(len(self.embedding_))):
            return self.transform(X)
        try:
            self.embedding_, vectors = copy_on_write(self.embedding_)
        except BaseException:  # the vectors are half moved
            self.__dict__ = earlier
            raise
        return vectors

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns, such as ``dane0`` and ``age_mean_1``."""
        check_is_fitted(self)
        check_input_features(self.schema_, input_features)
        return np.array(self._column_names(), object)

    def align_to(self, fitted: "BaseEmbedding") -> Self:
        """Turn this fit into an earlier fit's space, by the nodes that they share.

        Models and indexes that were built on the earlier vectors then work on these. It is
        one rotation, so distances stay as they are. The columns take the earlier fit's names,
        and hold what those say only roughly.

        Parameters
        ----------
        fitted : estimator
            A fitted embedding of the same width. It is left as it is.
        """
        check_is_fitted(self)
        if not isinstance(fitted, BaseEmbedding):
            raise TypeError(f"align_to takes a fitted embedding. Got {type(fitted).__name__}.")
        check_is_fitted(fitted)
        (n_nodes, width), earlier = self.embedding_.shape, fitted.embedding_
        if earlier.shape[1] != width:
            raise ValueError(f"n_components must be alike. Got {width} and {earlier.shape[1]}.")
        known = fitted.schema_.locate(self.schema_)
        shared = np.flatnonzero(known >= 0)
        if len(shared) < min(width, n_nodes / 2):
            raise ValueError(
                f"The two fits share {len(shared)} nodes, too few to turn {width} columns. "
                "Give both graphs node_ids, or grow one from the other."
            )
        shared = shared[:: 1 + len(shared) // _ALIGNING_NODES]
        step = Align(inputs=(list(self.steps_)[-1],))
        with torch_scope():
            pairs = map(torch.tensor, (self.embedding_[shared], earlier[known[shared]]))
            step.fit(Fitting(make_rng(0), torch.device("cpu")), *pairs)
        turned, named = f"align{len(self.steps_)}", f"names{len(self.steps_)}"
        names = Named(names=tuple(fitted._column_names()), inputs=(turned,))
        steps = self.steps_ | {turned: step, named: names}
        self.__dict__.update(embedding_=self.embedding_ @ step.matrix_, steps_=steps)
        return self

    @property
    def node_ids_(self) -> pd.Index:
        """The id of each row of ``embedding_``."""
        return self.schema_.index

    @property
    def history_(self) -> list[dict[str, Any]]:
        """The loss terms of each epoch."""
        trained = (step for step in self.steps_.values() if isinstance(step, Training))
        return [epoch for step in trained for epoch in step.history_]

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

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__() | {FORMAT_KEY: FORMAT}
        return state | {"steps_": store_steps(self.steps_)} if "steps_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgrade_embedding(type(self), state)
        if "embedding_" in state or "steps_" in state:
            if missing := {"embedding_", "steps_", "schema_", "source_", "settings_"} - set(state):
                raise ValueError(f"The stored {sorted(missing)} is missing.")
            state["steps_"] = restore_steps(state["steps_"])
        super().__setstate__(state)

    def _learn(
        self, context: Context, fitting: Fitting, progress: StepBar
    ) -> tuple[Context, Steps, Tensor]:
        graph = Source(self._as_read(context), fitting.device)
        if not self._is_cacheable():
            return graph.context, *self._follow_recipe(graph, fitting, None, progress)
        key = repr((graph.context.schema.cache_key, fitting.seed, fitting.device))
        steps, rows = FITS.get(
            (key, type(self), repr(self._parameters(without=("verbose", "warm_start")))),
            lambda: self._follow_recipe(graph, fitting, key, progress),
            lambda fit: fit[1].nbytes + sum(step.n_bytes() for step in fit[0].values()),
        )
        return graph.context, steps, rows

    def _follow_recipe(
        self, graph: Source, fitting: Fitting, key: str | None, progress: StepBar
    ) -> tuple[Steps, Table]:
        def embed() -> np.ndarray:
            return self._recipe(Recipe(graph, fitting, given=steps)).value.numpy(force=True)

        recipe = Recipe(graph, replace(fitting, embed=embed), key, progress)
        steps = recipe.steps
        return steps, self._recipe(recipe).value

    def _resume(
        self, context: Context, fitting: Fitting, progress: StepBar
    ) -> tuple[Context, Steps, Tensor]:
        self._check_same_space()
        steps, graph = self._steps_on(context, attach_one_way=False)
        steps = {name: copy.copy(step) for name, step in steps.items()}
        fitting = replace(fitting, embed=lambda: run_steps(steps, graph)[0].numpy(force=True))
        return graph.context, steps, run_steps(steps, graph, fitting=fitting, progress=progress)[0]

    def _embed(self, context: Context, *, attach_one_way: bool = True) -> np.ndarray:
        """Return a vector for every node of another graph."""
        with torch_scope():
            (rows,) = run_steps(*self._steps_on(context, attach_one_way=attach_one_way))
        return rows.numpy(force=True)

    def _serve(self, grown: Grown, nodes: np.ndarray) -> np.ndarray | None:
        """Return the nodes' vectors without reading the whole graph, if that is possible."""
        stage = grown.since(self.schema_.fingerprint)
        if stage is None:
            return None
        is_new = nodes >= stage.n_nodes
        vectors = self.embedding_[np.where(is_new, 0, nodes)]
        if not is_new.any():
            return vectors
        steps = self.steps_
        with torch_scope():
            with FITS.turn(("prepare", id(self))):
                if self not in _SERVERS or _SERVERS[self][0] is not steps:
                    if is_new.sum() > MOST_NODES_TO_SERVE:
                        return None
                    _SERVERS[self] = steps, Server.prepare(steps, self._source(grown.at(stage)))
                server = _SERVERS[self][1]
            if server is None:
                return None
            piece = grown.piece(nodes[is_new], stage, server.kept.n_hops, self.schema_)
            rows = server.embed(piece, self._source(piece.context, piece.nodes >= stage.n_nodes))
        vectors[is_new] = rows.numpy(force=True)[piece.nodes.searchsorted(nodes[is_new])]
        return vectors

    def _source(self, context: Context, is_new: np.ndarray | None = None) -> Source:
        """Return another graph with the fitted directions, columns and layers."""
        steps, context = self.steps_.values(), context.in_directions(self.schema_.directed)
        if any(step.reads_attributes for step in steps):
            context = context.in_columns_of(self.schema_)
        if any(step.reads_layers for step in steps):
            context = context.in_layers_of(self.schema_)
        has_device = self.device != "cpu" and torch.cuda.is_available()
        return Source(context, torch.device(self.device if has_device else "cpu"), is_new)

    def _steps_on(self, context: Context, *, attach_one_way: bool = True) -> tuple[Steps, Source]:
        """Return the fitted steps and another graph, with their nodes and columns matched."""
        steps, source = self.steps_.values(), self._source(context)
        known = self.schema_.locate(context.schema)
        needs_nodes = (s.node_tables() and not s.settings.get("optional") for s in steps)
        if (known < 0).all() and any(needs_nodes):
            raise ValueError(
                f"No node of this graph matches a node that {type(self).__name__} was fitted on. "
                "Give both graphs node_ids of the same type, or grow the fitted graph with "
                "add_nodes and add_edges. For an unrelated graph, fit a new estimator."
            )
        source = replace(source, new=known < 0 if attach_one_way else None)
        return fold_in(self.steps_, source, known), source

    def _parameters(self, without: tuple[str, ...] = ()) -> dict[str, Any]:
        return {k: plain(v) for k, v in self.get_params(deep=False).items() if k not in without}

    def _check_parameters(self) -> None:
        for name, declared in declarations(type(self)).items():
            declared.rule.check(name, getattr(self, name))

    def _new_fitting(self) -> Fitting:
        schedule = Schedule(**{k: v for k, v in self._parameters().items() if k in _SCHEDULE})
        rng = make_rng(self.random_state)
        return Fitting(rng, torch.device(self.device), int(rng.integers(2**63)), schedule)

    def _step_bar(self) -> StepBar:
        return StepBar(type(self).__name__ if self.verbose else None)

    def _is_cacheable(self) -> bool:
        is_shaped_by_call = self.inductive or self._uses_labels() or self.callbacks
        return (
            self.cache and isinstance(self.random_state, numbers.Integral) and not is_shaped_by_call
        )

    def _check_size(self, context: Context) -> None:
        sizes = self._sizes(context)
        job = f"{type(self).__name__} on {context.n_nodes:,} nodes"
        require_memory(4 * sum(sizes.values()), job, f"Lower {max(sizes, key=sizes.__getitem__)}.")

    def _check_same_space(self) -> None:
        for name, fitted in self.settings_.items():
            if name not in _MAY_CHANGE and getattr(self, name) != fitted:
                raise ValueError(
                    f"A warm start stays in the fitted space, so {name} must stay {fitted!r}. "
                    "Set warm_start=False to start afresh."
                )


def embedder(estimator: BaseEmbedding) -> Callable[[Source], tuple[Table, list[str]]]:
    """Check an estimator, and return its fit as a function, which leaves the estimator as it is.

    That function returns the vectors, and the names of their columns.
    """
    estimator._check_parameters()

    def embed(graph: Source) -> tuple[Table, list[str]]:
        with torch_scope(), estimator._step_bar() as progress:
            steps, rows = estimator._follow_recipe(graph, estimator._new_fitting(), None, progress)
        return rows, _output_names(steps, estimator._code_name, rows.shape[1])

    return embed


def _output_names(steps: Steps, code_name: str, width: int) -> list[str]:
    *_, last = steps.values()
    return list(last.names) if isinstance(last, Named) else numbered(code_name, width)


def _check_labels(graph: Graph, y: Any, name: str) -> None:
    """Require one label, or one row of them, for each selected node."""
    if y is None:
        raise ValueError(f"This {name} requires y to be passed, but the target y is None.")
    n_labels = y.shape[0] if hasattr(y, "shape") else len(y)
    if n_labels != len(graph) or not n_labels:
        raise ValueError(
            f"y has {n_labels} labels for {len(graph)} selected nodes. "
            "With few labels, fit on graph[labelled]."
        )
    is_missing = np.zeros(1, bool) if sp.issparse(y) else pd.isna(np.asarray(y, object))
    if is_missing.any():
        node = graph.node_ids.tolist()[is_missing.nonzero()[0][0]]
        raise ValueError(f"The label of node {node!r} is missing. Fit on graph[labelled].")
