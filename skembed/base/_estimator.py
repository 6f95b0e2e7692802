"""The contract that every embedding estimator keeps."""

import copy
import inspect
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import nullcontext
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

from skembed._labels import refuse_unknown_marker
from skembed._limits import require_memory
from skembed._parameters import Rule, check_parameters, make_rng
from skembed._progress import StepBar
from skembed._schedule import Schedule
from skembed.base._cache import FITS
from skembed.base._devices import torch_scope
from skembed.base._recipe import Recipe
from skembed.base._rules import SHARED_RULES
from skembed.base._runner import GRAPH, LINKS, Runner
from skembed.base._serving import MOST_TO_PREPARE_FOR, prepare, reach, serve
from skembed.base._sharing import announce_search, shared_fit
from skembed.base._stored import restore_steps, store_steps
from skembed.formats import FORMAT, FORMAT_KEY, upgrade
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
from skembed.linalg import Table, twins
from skembed.results import check_input_features, indexed_by
from skembed.steps import Align, Fitting, Links, Source, Step, Training

_ALIGNING_NODES = 100_000
_SCHEDULE = tuple(field.name for field in fields(Schedule))
# All other parameters shape the space, and must stay the same for a warm start.
_MAY_CHANGE = (*_SCHEDULE, "cache", "cv", "device", "inductive", "random_state", "warm_start")
# The steps that an estimator has prepared to serve, and their recordings. They are no part of it.
_PREPARED: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
# Likewise its steps, a later graph's key, and that graph's vectors with every edge counted.
_LATEST: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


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

    embedding_: np.ndarray
    steps_: dict[str, Step]
    schema_: Schema

    #: The rules for the parameters that are the method's own.
    _rules: ClassVar[Mapping[str, Rule]] = {}
    #: Whether a known node keeps its vector in any graph.
    _looks_up: ClassVar[bool] = False

    @abstractmethod
    def _recipe(self, recipe: Recipe) -> None:
        """Add the steps that follow ``"links"``. The last one's output is the embedding."""

    def _sizes(self, context: Context) -> dict[str, float]:
        """Return about how many floats a fit holds, by the parameter that sets the number."""
        return {"n_components": 2.0 * context.n_nodes * self.n_components}

    def _as_read(self, context: Context) -> Context:
        """Return the graph in the directions that a fit reads."""
        if getattr(self, "directed", False):  # which says that the order of the ends counts
            return context.in_directions(
                dict.fromkeys(context.schema.layer_names, True) | context.schema.directed
            )
        return context.as_read

    def _uses_labels(self) -> bool:
        return False

    def _read_labels(self, y: Any, n_nodes: int) -> Any:
        """Return the labels as the steps need them; by default, as class numbers."""
        y = column_or_1d(y, warn=True)
        refuse_unknown_marker(y)
        check_classification_targets(y)
        return np.unique(y, return_inverse=True)[1]

    def _column_names(self) -> list[str]:
        return [f"{type(self).__name__.lower()}{i}" for i in range(self.embedding_.shape[1])]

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
            runner, rows = learn(context, fitting, progress)
            if rows.numel() and not torch.stack(rows.aminmax()).isfinite().all():
                raise FloatingPointError("Training diverged. Lower learning_rate.")
        embedding, schema = rows.numpy(force=True), runner.graph.context.schema
        # One update at the very end, so that a failed fit changes nothing.
        self.__dict__.update(
            embedding_=embedding,
            steps_=runner.steps,
            schema_=schema,
            source_=context_of(graph).schema.fingerprint,
            settings_=copy.deepcopy(self._parameters(without=_MAY_CHANGE)),
            n_features_in_=schema.n_columns,
        )
        _PREPARED.pop(self, None)
        _LATEST.pop(self, None)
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
            with torch_scope():
                encoded = self._runner_on(context).transform(nodes[rows < 0])
            vectors[rows < 0] = encoded.numpy(force=True)
        return vectors

    def _transform_both_ways(self, X: Graph) -> np.ndarray:
        """Return the vectors if every edge counts for both its ends. One pass serves a graph."""
        context, steps = context_of(X), self.steps_
        if context.schema.fingerprint == self.schema_.fingerprint:
            return self.embedding_[X.indices]
        kept = _LATEST.get(self)
        if kept is None or kept[0] is not steps or kept[1] != context.schema.cache_key:
            with torch_scope():
                runner = self._runner_on(context, attach_one_way=False)
                rows = runner.transform(np.arange(context.n_nodes)).numpy(force=True)
            if context.schema.fingerprint == self.source_:  # an inductive fit keeps its part apart
                rows[context.schema.locate(self.schema_)] = self.embedding_
            _LATEST[self] = kept = steps, context.schema.cache_key, rows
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
            self.embedding_, vectors = twins(self.embedding_)
        except BaseException:  # the vectors are half moved
            self.__dict__ = earlier
            raise
        return vectors

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns, such as ``dane0``."""
        check_is_fitted(self)
        check_input_features(self.schema_, input_features)
        return np.array(self._column_names(), object)

    def align_to(self, fitted: "BaseEmbedding") -> Self:
        """Turn this fit into an earlier fit's space, by the nodes that they share.

        Models and indexes that were built on the earlier vectors then work on these. It is
        one rotation, so distances stay as they are, but the columns lose their own meanings.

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
        steps = self.steps_ | {f"align{len(self.steps_)}": step}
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

    def __sklearn_clone__(self) -> Self:
        clone = super().__sklearn_clone__()
        announce_search(self, clone)
        return clone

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
        state = upgrade([cls.__name__ for cls in type(self).__mro__], state)
        if "embedding_" in state or "steps_" in state:
            if missing := {"embedding_", "steps_", "schema_", "source_", "settings_"} - set(state):
                raise ValueError(f"The stored {sorted(missing)} is missing.")
            state["steps_"] = restore_steps(state["steps_"])
        # Parameters that came after the estimator was stored take their defaults.
        signature = inspect.signature(type(self)).parameters
        later = {n: signature[n].default for n in self._get_param_names() if n not in state}
        if "settings_" in state:
            shaping = {name: value for name, value in later.items() if name not in _MAY_CHANGE}
            state["settings_"] = shaping | state["settings_"]
        super().__setstate__(later | state)

    def _learn(
        self, context: Context, fitting: Fitting, progress: StepBar
    ) -> tuple[Runner, torch.Tensor]:
        key, context = None, self._as_read(context)
        if self._is_cacheable():
            if shared := shared_fit(self, context):
                steps, rows = shared
                return Runner(Source(context, fitting.device), steps), torch.from_numpy(rows)
            key = repr((context.schema.cache_key, int(self.random_state), fitting.device))
        # Threads with the same fit take turns, so that none repeats another's work.
        with FITS.turn((key, repr(self._parameters()))) if key else nullcontext():
            recipe = Recipe(Source(context, fitting.device), fitting, key)
            recipe.progress = progress
            return recipe, self._follow_recipe(recipe, fitting)

    def _follow_recipe(self, recipe: Recipe, fitting: Fitting) -> torch.Tensor:
        def embed() -> np.ndarray:
            aside = replace(fitting, rng=copy.deepcopy(fitting.rng))
            ahead = Recipe(recipe.graph, aside, None, given=recipe.begun())
            return self._follow_recipe(ahead, aside).numpy(force=True)

        fitting.embed = embed
        try:
            recipe.add(LINKS, Links(), GRAPH)
            self._recipe(recipe)
            return recipe.finish()
        finally:
            fitting.embed = None  # or the cycle would keep the recipe's arrays alive

    def _resume(
        self, context: Context, fitting: Fitting, progress: StepBar
    ) -> tuple[Runner, torch.Tensor]:
        self._check_same_space()
        runner = self._runner_on(context, attach_one_way=False)
        runner.progress, nodes = progress, np.arange(context.n_nodes)

        def embed() -> np.ndarray:
            return Runner(runner.graph, runner.steps).transform(nodes).numpy(force=True)

        return runner, runner.resume(replace(fitting, embed=embed))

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
                if _PREPARED.get(self, [None])[0] is not steps:
                    if is_new.sum() > MOST_TO_PREPARE_FOR:
                        return None
                    _PREPARED[self] = steps, prepare(self._source(grown.at(stage)), steps)
                recordings = _PREPARED[self][1]
            if recordings is None:
                return None
            piece = grown.piece(nodes[is_new], stage, reach(recordings), self.schema_)
            source = self._source(piece.context, piece.nodes >= stage.n_nodes)
            rows = serve(source, steps, recordings, piece).numpy(force=True)
        vectors[is_new] = rows[piece.nodes.searchsorted(nodes[is_new])]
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

    def _runner_on(self, context: Context, *, attach_one_way: bool = True) -> Runner:
        """Return a runner of the fitted steps on another graph, matched to the fitted one."""
        steps, source = self.steps_.values(), self._source(context)
        known = self.schema_.locate(context.schema)
        needs_nodes = (s.node_tables() and not s.settings.get("optional") for s in steps)
        if (known < 0).all() and any(needs_nodes):
            raise ValueError(
                f"No node of this graph matches a node that {type(self).__name__} was fitted on. "
                "Give both graphs node_ids of the same type, or grow the fitted graph with "
                "add_nodes and add_edges. For an unrelated graph, fit a new estimator."
            )
        runner = Runner(replace(source, new=known < 0 if attach_one_way else None), self.steps_)
        runner.follow(known)
        return runner

    def _parameters(self, without: tuple[str, ...] = ()) -> dict[str, Any]:
        return {k: plain(v) for k, v in self.get_params(deep=False).items() if k not in without}

    def _check_parameters(self) -> None:
        check_parameters(self, {**SHARED_RULES, **self._rules})

    def _new_fitting(self) -> Fitting:
        schedule = Schedule(**{k: v for k, v in self._parameters().items() if k in _SCHEDULE})
        return Fitting(make_rng(self.random_state), torch.device(self.device), schedule)

    def _step_bar(self) -> StepBar:
        return StepBar(type(self).__name__ if getattr(self, "verbose", False) else None)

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


def embedder(estimator: BaseEmbedding) -> Callable[[Source], Table]:
    """Check an estimator, and return its fit as a function, which leaves the estimator as it is."""
    estimator._check_parameters()

    def embed(graph: Source) -> Table:
        fitting = estimator._new_fitting()
        recipe = Recipe(graph, fitting, None)
        with torch_scope(), estimator._step_bar() as recipe.progress:
            return estimator._follow_recipe(recipe, fitting)

    return embed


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
