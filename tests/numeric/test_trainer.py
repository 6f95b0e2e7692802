import itertools
import re

import numpy as np
import pytest
from skorch.callbacks import Callback, EarlyStopping, LRScheduler, ProgressBar

from tests.helpers import assert_same_state, quick

NEURAL = ["DANE", "SANRL", "MVCDNE", "DMGI"]
TRAINED = [*NEURAL, "Node2Vec", "Asp2Vec"]


class Interrupt(Callback):
    def on_batch_end(self, net, **kwargs):
        raise KeyboardInterrupt


@pytest.mark.slow
@pytest.mark.parametrize("name", TRAINED)
def test_the_loss_falls_and_a_bar_shows_on_request(name, planted, capsys):
    fitted = quick(name, max_epochs=4).fit(planted[0])
    assert capsys.readouterr() == ("", "")
    assert fitted.n_iter_ == 4
    assert fitted.loss_curve_[-1] < fitted.loss_curve_[0]
    quick(name, max_epochs=2, verbose=True).fit(planted[0])
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["DANE", "Node2Vec"])
def test_long_training_shows_the_time_left_unasked(name, planted, capsys, monkeypatch):
    minutes = itertools.count(step=60)
    monkeypatch.setattr("skembed._utils.progress.monotonic", lambda: next(minutes))
    quick(name, max_epochs=4, cache=False).fit(planted[0])
    assert re.search(r"100%.*\d\d:\d\d<\d\d:\d\d", capsys.readouterr().err)


def test_skorchs_progress_bar_counts_the_batches(planted, capsys):
    quick("DANE", batches_per_epoch=7, callbacks=[ProgressBar()]).fit(planted[0])
    assert "0/7" in capsys.readouterr().err


def test_history_holds_each_term_and_their_weighted_sum(planted):
    epoch = quick("DANE", first_order_weight=2, agreement_weight=3).fit(planted[0]).history_[0]
    terms = [epoch[name] for name in ("high_order", "attribute", "first_order", "agreement")]
    assert epoch["train_loss"] == pytest.approx(np.dot(terms, [1, 1, 2, 3]), rel=1e-5)


def test_stopping_on_a_plateau(planted):
    assert quick("DANE", max_epochs=50, tol=10.0, n_iter_no_change=2).fit(planted[0]).n_iter_ == 3


def test_user_callbacks_run_on_copies_and_bypass_the_cache(planted, trainings):
    stopper = EarlyStopping("train_loss", patience=2, threshold=0.9, sink=lambda text: None)
    callbacks = [("stop", stopper), LRScheduler("StepLR", step_size=1)]
    for _ in range(2):
        fitted = quick("DANE", max_epochs=50, callbacks=callbacks).fit(planted[0])
    assert (fitted.n_iter_, len(trainings)) == (3, 2)
    assert stopper.misses_ == 0
    assert fitted.history_[1]["event_lr"] < fitted.history_[0]["event_lr"] / 9


@pytest.mark.parametrize("name", NEURAL)
def test_ctrl_c_stops_a_fit_and_keeps_the_earlier_one(name, planted):
    fitted = quick(name, warm_start=True).fit(planted[0])
    with pytest.raises(KeyboardInterrupt):
        fitted.set_params(callbacks=[Interrupt()]).fit(planted[0])
    assert_same_state(fitted, quick(name).fit(planted[0]))


@pytest.mark.parametrize("name", NEURAL)
def test_divergence_raises(name, planted):
    estimator = quick(name, learning_rate=1e6, max_epochs=3)
    with pytest.raises(FloatingPointError, match="Lower learning_rate"):
        estimator.fit(planted[0])
    assert not hasattr(estimator, "embedding_")


def test_an_absent_device_is_refused(planted):
    with pytest.raises(ValueError, match="'device'"):
        quick("DANE", device="cuda:99").fit(planted[0])
