"""The encoders count every edge, and refuse what would mislead."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_union

from skembed import Graph, load, save
from skembed.datasets import make_graph
from skembed.evaluation import compare
from skembed.preprocessing import NeighborFeatures, NeighborTargetEncoder, NodeEncoder
from tests.helpers import quick

ENDS = ["source", "target"]


def payments(n_rows, n_accounts=300, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.integers(n_accounts, size=(n_rows, 2)), columns=ENDS)
    return rows.assign(
        disputed=rng.random(n_rows) < 0.2,
        to_cheat=rows.target < n_accounts / 5,
        reason=rng.choice(["late", "lost", "fine"], n_rows),
        stars=rng.integers(1, 6, n_rows),
    )


def encoder(rows, **options):
    options = options or {"edge_attributes": ["disputed", "to_cheat", "reason", "stars"]}
    return NodeEncoder(NeighborFeatures(max_columns=0), Graph.from_edges(rows, **options))


@pytest.mark.parametrize("is_grown", [False, True])
def test_an_old_account_shows_what_new_ones_did_to_it(is_grown, tmp_path):
    past, options = payments(1500), {"edge_attributes": ["disputed"]}
    later = pd.DataFrame({"source": range(1000, 1100), "target": 150, "disputed": True})
    old, new = (Graph.from_edges(t, **options) for t in (past, pd.concat([past, later])))
    new = old.add_nodes(node_ids=later.source).add_edges(later) if is_grown else new
    rows = pd.DataFrame({"payee": [150, 7]})
    union = make_union(NeighborFeatures(), quick("SANRL", n_components=64))
    fitted = NodeEncoder(union, old).set_output(transform="pandas").fit(rows)
    change = -fitted.transform(rows) + fitted.set_params(graph=new).transform(rows)
    assert change["payee_neighborfeatures__edge_disputed_in_sum"].tolist() == [100, 0]
    moved = change.filter(like="sanrl").abs().max(axis=1)
    assert moved[0] > 0.3
    assert moved[1] < 1e-3
    save(NodeEncoder(quick("SANRL", n_components=64), old).fit(rows), tmp_path / "encoder")
    loaded = load(tmp_path / "encoder").set_params(graph=new)
    assert_allclose(loaded.transform(rows), fitted.transform(rows).filter(like="sanrl"), atol=1e-5)


def test_inductive_features_keep_the_training_nodes_apart(planted):
    graph = planted[0]
    fitted = NeighborFeatures(inductive=True).fit(graph[:80])
    assert_array_equal(
        fitted.transform(graph[:80]), NeighborFeatures().fit_transform(graph[:80].subgraph())
    )
    assert_array_equal(fitted.transform(graph[80:])[:, 0], np.diff(graph.adjacency.indptr)[80:])


@pytest.mark.parametrize("ids", [[900, 901], [None, None]])
def test_a_training_column_without_a_known_id_is_named(ids):
    with pytest.raises(ValueError, match="No id in the column 'payee'"):
        encoder(payments(900)).fit(pd.DataFrame({"payer": [1, 900], "payee": ids}))


@pytest.mark.parametrize("columns", [ENDS, ENDS[::-1], ["target"]], ids=str)
@pytest.mark.parametrize("target", ["disputed", "reason", "stars"])
def test_rows_may_not_read_their_own_outcome(columns, target):
    rows = payments(900)
    train = rows.sample(frac=0.7, random_state=0)
    with pytest.raises(ValueError, match=f"edges' '{target}'.*own outcome"):
        encoder(rows).fit(train[columns], train[target])


def test_a_leak_is_found_in_weights_in_a_few_rows_and_in_half_of_the_rows():
    rows = payments(900)
    for model, train in (
        (encoder(rows, weight="stars"), rows),
        (encoder(rows, weight="stars", time="stars", directed=False), rows),
        (encoder(rows[:4]), rows[:4]),
        (encoder(rows[:450]), rows),
    ):
        with pytest.raises(ValueError, match="own outcome"):
            model.fit(train[ENDS], train.stars.astype(float))


@pytest.mark.slow
@pytest.mark.parametrize("n_accounts", [10, 40, 300])
@pytest.mark.parametrize("n_past", [900, 9000])
def test_later_rows_may_repeat_earlier_edges_and_their_outcomes(n_accounts, n_past):
    model, train = encoder(payments(n_past, n_accounts)), payments(900, n_accounts, seed=1)
    for columns in ENDS, ["target"]:
        assert model.fit(train[columns], train[["disputed", "to_cheat"]]).n_features_in_ == len(
            columns
        )


def test_rows_may_be_edges_if_the_target_is_not_in_the_graph():
    rows = payments(900)
    assert (
        encoder(rows, edge_attributes=["to_cheat"]).fit_transform(rows[ENDS], rows.disputed).any()
    )


GROUPS = np.arange(24) // 3


@pytest.mark.parametrize(
    "cv",
    [
        KFold(3),
        StratifiedKFold(3),
        GroupKFold(3),
        LeaveOneOut(),
        TimeSeriesSplit(3, gap=2),
        ShuffleSplit(3, test_size=0.3, train_size=0.4, random_state=0),
        [(np.arange(12), np.arange(12, 20))],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_a_node_sees_only_the_training_labels_of_its_split(cv):
    graph, y = Graph(1 - np.eye(30))[np.arange(29, 5, -1)], np.arange(24) % 3
    groups = GROUPS if isinstance(cv, GroupKFold) else None
    rows = NeighborTargetEncoder(cv=cv, task="regression").fit_transform(graph, y, groups=groups)
    expected, is_tested = np.full(24, y.mean()), np.zeros(24, bool)
    for train, test in list(cv if isinstance(cv, list) else cv.split(y, y, groups))[::-1]:
        expected[test], is_tested[test] = y[train].mean(), True
    assert_allclose(rows[:, 0], expected, rtol=1e-5)
    assert_array_equal(rows[:, 1] > 0, is_tested)


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [(3, GROUPS, "groups needs"), ([([0], [24])], None, "positions among"), ("3", None, "'cv'")],
)
def test_bad_folds_are_named(cv, groups, message):
    with pytest.raises(ValueError, match=message):
        NeighborTargetEncoder(cv=cv).fit(Graph(1 - np.eye(24)), GROUPS % 2, groups)


def test_many_whole_numbers_are_a_question_unless_their_type_or_their_spread_says():
    graph, y = make_graph(300, n_classes=30, n_attributes=0)
    for job in NeighborTargetEncoder().fit, lambda *data: compare([], *data):
        for labels in y, y.astype(float):
            with pytest.raises(ValueError, match=r"30 different whole numbers.*task="):
                job(graph, labels)
    for labels, width in (pd.Series(y, dtype="category"), 62), (np.arange(300), 4), (y + 0.5, 4):
        assert NeighborTargetEncoder().fit_transform(graph, labels).shape[1] == width
