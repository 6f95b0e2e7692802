"""The known labels around each node."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from sklearn.model_selection import check_cv
from sklearn.utils.validation import column_or_1d
from torch import Tensor

from skembed._engine import steps
from skembed._engine.estimator import BaseEmbedding
from skembed._engine.parameters import Seeded, parameter, with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed._engine.step import Fitting, Step, fitted
from skembed._engine.steps.edges import Source
from skembed._numeric.kept_rows import NOTHING_KEPT, KeptRows
from skembed._numeric.tables import hops
from skembed._results import indexed_by
from skembed._utils.labels import refuse_unknown_marker, task_of
from skembed._utils.limits import require_memory
from skembed._utils.rules import Rule, integer, one_of
from skembed.graph import Context, as_frame, as_graph, as_indicators
from skembed.preprocessing._features import MOST_CHANNELS

_HOPS = 2
_MOST_SPLITS = 999
_SPLITS = Rule(
    "a splitter or an iterable of (train, test) positions",
    lambda cv: not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable)),
    "cross-validation splitter or iterable",
)


class _Labels(NamedTuple):
    #: A named column of numbers for each class, label or target.
    table: pd.DataFrame
    #: The training and test rows of each split, or None for random folds.
    splits: list[tuple[np.ndarray, np.ndarray]] | None


class TargetsAround(Step):
    """The mean target one and two hops away, and how much of that neighbourhood has one.

    A labelled node sees only the labels of the other folds. Leaving out just its own would
    not do: around a hub, the mean of all others takes one value for each own label.
    """

    n_folds: int
    channel_names: tuple[str, ...]

    names_: list[str] = fitted()
    targets_: np.ndarray = fitted(by_node=True, inherited=False)
    #: From 1, and 0 for a node without a label.
    folds_: np.ndarray = fitted(by_node=True, inherited=False)
    #: For each fold, the mean of the targets that it sees.
    priors_: np.ndarray = fitted()

    takes_kept_rows = True

    def fit(self, fitting: Fitting, graph: Source, walks: list[sp.csr_array]) -> None:
        assert fitting.labelled is not None
        n_nodes, (nodes, labels) = graph.context.n_nodes, fitting.labelled
        table = labels.table.groupby(nodes).mean()  # a view may repeat a node
        self.targets_ = np.zeros((n_nodes, table.shape[1]), np.float32)
        self.targets_[table.index] = table
        self.folds_ = np.zeros(n_nodes, np.int32)
        self._assign_folds(fitting, table.index)
        seen = (self._sees(fold) for fold in range(self.n_folds + 1))
        means = [self.targets_[rows].sum(axis=0, dtype=float) / max(rows.sum(), 1) for rows in seen]
        self.priors_ = np.array(means, np.float32)
        self.names_ = [
            f"{name}{channel}_hop{hop + 1}"
            for channel in self.channel_names
            for hop in range(_HOPS)
            for name in (*table.columns, "labelled")
        ]

    def apply(
        self, graph: Source, walks: list[sp.csr_array], kept: KeptRows = NOTHING_KEPT
    ) -> Tensor:
        out = graph.on_device(np.zeros((len(self.folds_), len(self.names_)), np.float32))
        for fold in np.union1d(0, self.folds_):
            # A new node has no label, so only what that fold sees is handed on to it.
            handed_on = NOTHING_KEPT if fold else kept
            sees, rows = self._sees(fold), np.flatnonzero(self.folds_ == fold)
            known = np.column_stack([np.where(sees[:, None], self.targets_, 0), sees])
            prior, blocks = graph.on_device(self.priors_[fold]), []
            # A fold sees fewer labels than a node without one does, which must not show.
            gain = self._gain(fold) if fold else 1
            for channel, walk in enumerate(walks):
                spread = graph.on_device(known)
                for hop in range(_HOPS):
                    spread = hops(spread, walk, kept=handed_on.under(channel, hop))
                    sums, shares = spread[rows, :-1], spread[rows, -1:]
                    blocks += [torch.where(shares > 0, sums / shares, prior), gain * shares]
            out[rows] = torch.hstack(blocks)
        return out

    def _assign_folds(self, fitting: Fitting, labelled: pd.Index) -> None:
        self.folds_[labelled] = 1 + fitting.rng.permutation(len(labelled)) % self.n_folds

    def _gain(self, fold: int) -> float:
        return self.n_folds / (self.n_folds - 1)

    def _sees(self, fold: int) -> np.ndarray:
        return (self.folds_ > 0) & (self.folds_ != fold)


class TargetsAroundInSplits(TargetsAround):
    """The same, where a node sees the training labels of the first split that tests it.

    The nodes that no split tests are the last fold, which sees no label.
    """

    #: For each split, the labels of other folds that it lacks. Without any, it has no columns.
    withheld_: np.ndarray = fitted(by_node=True, inherited=False)

    def fit(self, fitting: Fitting, graph: Source, walks: list[sp.csr_array]) -> None:
        super().fit(fitting, graph, walks)
        self.priors_[-1] = self.priors_[0]

    def _assign_folds(self, fitting: Fitting, labelled: pd.Index) -> None:
        assert fitting.labelled is not None
        nodes, (_, splits) = fitting.labelled
        self.folds_[labelled] = self.n_folds
        for fold, (_, test) in reversed(list(enumerate(splits, 1))):
            self.folds_[nodes[test]] = fold
        self.withheld_ = np.zeros((len(self.folds_), 0), bool)
        for fold, (train, _) in enumerate(splits, 1):
            lacking = np.setdiff1d(labelled[self.folds_[labelled] != fold], nodes[train])
            if len(lacking) and not self.withheld_.size:
                self.withheld_ = np.zeros((len(self.folds_), len(splits)), bool)
            self.withheld_[lacking, fold - 1 : fold] = True

    def _gain(self, fold: int) -> float:
        return float(np.sum(self.folds_ > 0) / max(self._sees(fold).sum(), 1))

    def _sees(self, fold: int) -> np.ndarray:
        if fold == self.n_folds:
            return np.zeros(len(self.folds_), bool)
        return super()._sees(fold) & ~self.withheld_[:, max(fold - 1, 0) : fold].any(axis=1)


@indexed_by(as_graph)
@with_parameters
class NeighborTargetEncoder(Seeded, BaseEmbedding):
    """The known labels one and two hops around each node, by layer and direction.

    ``fit`` takes the labels of the selected nodes. A node's own label never reaches its own
    row, in ``fit_transform`` or in ``transform``. Where no label is in reach, a column has
    the mean label.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_features)
        A row for each node of the fitted graph, in the order of ``node_ids_``.

    Examples
    --------
    >>> from skembed.datasets import make_graph
    >>> from skembed.preprocessing import NeighborTargetEncoder
    >>> graph, y = make_graph(100, n_classes=2)
    >>> NeighborTargetEncoder().fit(graph[:50], y[:50]).get_feature_names_out().tolist()
    ['y=1_hop1', 'labelled_hop1', 'y=1_hop2', 'labelled_hop2']
    """

    task: str = parameter(
        "auto",
        one_of("auto", "classification", "regression", "multilabel"),
        'With "auto", numbers with fractions, or that mostly differ, are averaged. Other whole '
        "numbers are classes if they are few, and otherwise a question.",
        main=True,
    )
    cv: Any = parameter(
        10,
        integer(2, 100) | _SPLITS,
        "A number splits the labelled nodes into so many random folds, each of which sees only "
        "the labels of the others. With up to 999 splits of your own, a node sees the training "
        "labels of the first split that tests it, and none if no split does.",
        main=True,
    )

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn the labels ``y`` of the selected nodes. ``groups`` goes to the splitter ``cv``."""
        return self._fit(X, y, groups=groups)

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> np.ndarray:
        """Fit, and return the rows of the selected nodes."""
        return self.fit(X, y, groups).transform(X)

    def _uses_labels(self) -> bool:
        return True

    def _read_labels(self, y: Any, n_nodes: int, groups: Any = None) -> _Labels:
        table = as_frame(y.toarray() if sp.issparse(y) else as_indicators(y))
        table = pd.DataFrame(table).reset_index(drop=True).infer_objects()
        return _Labels(self._as_numbers(table, n_nodes), self._splits(table, groups))

    def _splits(
        self, table: pd.DataFrame, groups: Any
    ) -> list[tuple[np.ndarray, np.ndarray]] | None:
        if not _SPLITS.allows(self.cv):
            if groups is not None:
                raise ValueError("groups needs a cv that reads them, such as GroupKFold().")
            return None
        rows = np.arange(len(table))
        found = check_cv(self.cv).split(rows[:, None], table.squeeze(axis=1).to_numpy(), groups)
        try:
            splits = [(rows[train], rows[test]) for train, test in islice(found, _MOST_SPLITS + 1)]
        except IndexError as error:
            raise ValueError(
                f"cv must give positions among the {len(rows)} labelled nodes: {error}"
            ) from None
        if not 0 < len(splits) <= _MOST_SPLITS:
            raise ValueError(f"cv must give from 1 to {_MOST_SPLITS} splits.")
        return splits

    def _as_numbers(self, table: pd.DataFrame, n_nodes: int) -> pd.DataFrame:
        task = task_of(table) if self.task == "auto" else self.task
        if task != "classification":
            values = table.to_numpy(np.float32)
            if not np.isfinite(values).all():
                raise ValueError("y holds a value that is infinite in float32.")
            return pd.DataFrame(
                values, columns=[f"y_{c}" for c in table] if table.shape[1] > 1 else ["y"]
            )
        refuse_unknown_marker(table)
        codes, classes = pd.factorize(column_or_1d(table.squeeze(axis=1)), sort=True)
        n_bytes = 32.0 * n_nodes * len(classes)
        require_memory(n_bytes, f"Encoding {len(classes):,} classes", "Is task='regression' meant?")
        kept = np.arange(len(classes) == 2, len(classes))  # of two classes, one says all
        return pd.DataFrame(codes[:, None] == kept, columns=[f"y={c}" for c in classes[kept]])

    def _recipe(self, recipe: Recipe) -> Output:
        channels = recipe.add(
            "channels", steps.Channels(most=MOST_CHANNELS), recipe.graph, recipe.links
        )
        walks = recipe.add("walks", steps.WalkMatrices(), channels)
        names, splits = channels.step.names(recipe.context), recipe.labels.splits
        step = (
            TargetsAround(n_folds=self.cv, channel_names=names)
            if splits is None
            else TargetsAroundInSplits(n_folds=len(splits) + 1, channel_names=names)
        )
        return recipe.add("targets", step, recipe.graph, walks)

    def _column_names(self) -> list[str]:
        return self.steps_["targets"].arrays["names_"]

    def _sizes(self, context: Context) -> dict[str, float]:
        return {"the number of nodes": 20.0 * context.n_nodes}
