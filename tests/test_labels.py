import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skembed._utils.labels import refuse_unknown_marker
from skembed.evaluation import classification_scores, clustering_scores, compare, similarity_score
from tests.helpers import quick


@pytest.mark.parametrize(
    "y",
    [
        [-1, 0, 1],
        [-1, 0],
        [-1, -1],
        [-1.0, 1.0, 2.0],
        ["a", "b", "-1"],
        np.array(["a", -1], object),
        pd.Series([-1, 1, 2], dtype="category"),
    ],
)
def test_minus_one_may_mean_unlabelled(y):
    with pytest.raises(ValueError, match="label -1"):
        refuse_unknown_marker(y)


@pytest.mark.parametrize("y", [[-1, 1, 1], ["-1", "+1"], [-2, -1, 0, 1], ["a"], [True, False], []])
def test_other_labels_are_classes(y):
    refuse_unknown_marker(y)


def test_whatever_reads_classes_asks(planted):
    graph, y = planted[0], planted[1] - 1
    for score in (classification_scores, clustering_scores, similarity_score):
        with pytest.raises(ValueError, match="label -1"):
            score(graph.attributes, y)
    with pytest.raises(ValueError, match="label -1"):
        compare([], graph, y)
    with pytest.raises(ValueError, match="label -1"):
        quick("DMGI", semi_supervised=True).fit(graph, y)
    quick("DMGI").fit(graph, y)


def test_signs_are_two_classes(planted):
    graph, is_first = planted[0], planted[1] == 0
    embed = quick("DMGI", semi_supervised=True).fit_transform
    assert_array_equal(embed(graph, 2 * is_first - 1), embed(graph, is_first))
