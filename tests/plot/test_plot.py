import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from skembed import Graph
from skembed.plot import (
    AspectSimilarityDisplay,
    EmbeddingDisplay,
    LayerAttentionDisplay,
    LossCurveDisplay,
)
from tests.helpers import quick

pytestmark = pytest.mark.slow

AWKWARD = ["$\\broken{$", "_hidden"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def legend_of(display):
    display.figure_.canvas.draw()
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_labels_stay_text_in_the_scatter(method, planted):
    fitted, labels = (
        quick("DiffusionEmbedding").fit(planted[0]),
        np.array([*AWKWARD, None])[planted[1]],
    )
    display = EmbeddingDisplay.from_estimator(
        fitted, planted[0], labels, method=method, max_nodes=30
    )
    assert legend_of(display) == [*AWKWARD, "other"]
    assert sum(len(dots.get_offsets()) for dots in display.ax_.collections) == 30


def test_a_numeric_target_gets_a_colour_bar():
    points = np.random.default_rng(0).normal(size=(50, 3))
    assert (
        len(EmbeddingDisplay.from_embedding(points, points[:, 0], method="pca").figure_.axes) == 2
    )


def test_loss_curves(planted):
    display = LossCurveDisplay.from_estimator(quick("SANRL", max_epochs=3).fit(planted[0]))
    names = {label.split()[0] for label in legend_of(display)}
    assert names == {"reconstruction", "skip_gram", "penalty", "train_loss"}
    with pytest.raises(ValueError, match="no epoch"):
        LossCurveDisplay.from_estimator(quick("DiffusionEmbedding").fit(planted[0]))


def test_layer_attention(planted):
    layers = dict(zip(AWKWARD, [planted[0].adjacency, np.eye(120, k=1)], strict=True))
    fitted = quick("DMGI", aggregation="attention").fit(Graph(None, planted[0].attributes, layers))
    ax = LayerAttentionDisplay.from_estimator(fitted).ax_
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_yticklabels()] == AWKWARD[::-1]
    assert_allclose([bar.get_width() for bar in ax.patches], fitted.layer_weights_[::-1])


def test_aspect_similarity(planted):
    fitted = quick("Asp2Vec", n_aspects=3).fit(planted[0])
    shown = AspectSimilarityDisplay.from_estimator(fitted).ax_.images[0].get_array()
    assert_allclose(np.diag(shown), np.ones(3), rtol=1e-5)
