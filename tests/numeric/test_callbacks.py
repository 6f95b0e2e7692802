import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skorch import callbacks as cb

from tests.helpers import accuracy, quick

pytestmark = pytest.mark.slow

NEURAL = ["DANE", "SANRL", "MVCDNE", "DMGI"]


class Rates(cb.Callback):
    def __init__(self):
        self.seen = []

    def on_batch_end(self, net, training, **kwargs):
        if training and len(net.history[-1, "batches"]) == 1:
            self.seen.append(net.optimizer_.param_groups[0]["lr"])


class Batches(cb.Callback):
    def __init__(self):
        self.seen = {True: [], False: []}

    def on_batch_end(self, net, batch, training, **kwargs):
        self.seen[training].append(batch[0])


COSINE = 0.01 * (1 + np.cos(np.pi * np.arange(4) / 4))


@pytest.mark.parametrize(
    ("schedule", "others", "expected"),
    [
        ("cosine", [], COSINE),
        ("constant", [], [0.02] * 4),
        ("cosine", [cb.LRScheduler("StepLR", step_size=2)], [0.02, 0.02, 0.002, 0.002]),
    ],
)
def test_the_rate_follows_one_schedule(schedule, others, expected, planted):
    rates = Rates()
    estimator = quick("DANE", max_epochs=4, learning_rate=0.02, learning_rate_schedule=schedule)
    estimator.set_params(callbacks=[*others, rates]).fit(planted[0])
    assert rates.seen == pytest.approx(expected)


def test_each_epoch_draws_new_batches(planted):
    batches = Batches()
    quick("DANE", max_epochs=2, batches_per_epoch=3, callbacks=[batches]).fit(planted[0])
    assert len({tuple(nodes) for nodes in batches.seen[True]}) == 6
    assert not batches.seen[False]


@pytest.mark.parametrize("size", [64, None])
def test_a_full_pass_meets_every_node_once(size, planted):
    batches = Batches()
    quick("DANE", batches_per_epoch=None, batch_size=size, callbacks=[batches]).fit(planted[0])
    assert_array_equal(np.sort(np.concatenate(batches.seen[True])), np.arange(len(planted[0])))


@pytest.mark.parametrize("name", NEURAL)
def test_plain_early_stopping_watches_held_out_nodes(name, planted):
    batches = Batches()
    frozen = quick(name, max_epochs=30, tol=None, learning_rate=1e-12)
    frozen.set_params(callbacks=[cb.EarlyStopping(), batches])
    if name == "SANRL":  # its context table has a rate of its own
        frozen.set_params(skip_gram_weight=0)
    losses = [epoch["valid_loss"] for epoch in frozen.fit(planted[0]).history_]
    assert losses == pytest.approx([losses[0]] * 6)
    trained, held_out = (set(np.concatenate(batches.seen[flag])) for flag in (True, False))
    assert len(held_out) == len(planted[0]) // 10
    assert not trained & held_out


@pytest.mark.parametrize("name", NEURAL)
@pytest.mark.parametrize("kind", [cb.Checkpoint, cb.TrainEndCheckpoint])
def test_a_run_goes_on_from_a_checkpoint(name, kind, planted, tmp_path):
    checkpoint, rates = kind(dirname=str(tmp_path)), Rates()
    callbacks = [checkpoint, cb.LoadInitState(checkpoint), rates]
    estimator = quick(
        name, max_epochs=4, batches_per_epoch=10, learning_rate=0.02, tol=None, callbacks=callbacks
    )
    first = estimator.fit(planted[0]).loss_curve_
    second = estimator.fit(planted[0]).loss_curve_
    assert len(second) > 4
    assert second[0] == first[0]
    assert abs(second[-4] - first[-1]) < abs(first[0] - first[-1])
    assert rates.seen == pytest.approx([*COSINE, *COSINE])


@pytest.mark.parametrize("name", NEURAL)
def test_a_checkpoint_can_pickle_the_network(name, planted, tmp_path):
    checkpoint = cb.Checkpoint(dirname=str(tmp_path), f_pickle="net.pickle")
    fitted = quick(name, verbose=True, callbacks=[checkpoint]).fit(planted[0])
    net = pickle.loads((tmp_path / "net.pickle").read_bytes())
    assert net.history[-1, "train_loss"] == fitted.loss_curve_[-1]
    assert set(net.module_(np.arange(20))) < set(fitted.history_[0])


@pytest.mark.parametrize("name", NEURAL)
@pytest.mark.parametrize("on_train", [False, True])
def test_a_callback_scores_the_current_vectors_and_changes_nothing(name, on_train, planted):
    (graph, y), seen = planted, []

    def score(net, X, _):
        seen.append(net.embedding_)
        return accuracy(seen[-1], y)

    watched = quick(name, max_epochs=2, callbacks=[cb.EpochScoring(score, on_train=on_train)])
    assert_array_equal(watched.fit_transform(graph), quick(name, max_epochs=2).fit_transform(graph))
    assert [epoch["score"] for epoch in watched.history_] == [accuracy(v, y) for v in seen]
    assert not np.allclose(seen[0], seen[1])
    assert_allclose(seen[-1], watched.embedding_, atol=1e-4)

    watched.set_params(warm_start=True).fit(graph)
    assert_allclose(seen[-1], watched.embedding_, atol=1e-4)
