"""scikit-learn's own checks, which need arrays, through a lift from arrays to graphs."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted, validate_data

from skembed.preprocessing import KNeighborsGraph, NodeAttributes
from tests.helpers import ESTIMATORS

pytestmark = pytest.mark.slow


class OnArrays(TransformerMixin, BaseEstimator):
    def __init__(self, embedding=None):
        self.embedding = embedding

    def fit(self, X, y=None):
        X = validate_data(self, X, accept_sparse="csr")
        self.lift_ = KNeighborsGraph(n_neighbors=3).fit(X)
        self.embedding_ = clone(self.embedding).fit(self.lift_.transform(X), y)
        return self

    def transform(self, X):
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        return self.embedding_.transform(self.lift_.transform(X))

    def get_feature_names_out(self, input_features=None):
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", input_features)
        if input_features is not None and not np.array_equal(names, input_features):
            raise ValueError("input_features is not equal to feature_names_in_")
        return self.embedding_.get_feature_names_out(input_features)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


TRANSFORMERS = [make() for make in ESTIMATORS.values()] + [NodeAttributes()]
BY_HAND = [
    "check_set_output_transform",
    "check_transformer_get_feature_names_out",
    "check_transformer_get_feature_names_out_pandas",
    "check_get_feature_names_out_error",
]
WITHOUT_DATA = [
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
]


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=lambda t: type(t).__name__)
def test_full_suite_passes_with_no_expected_failure(transformer):
    results = estimator_checks.check_estimator(OnArrays(transformer), on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("check", BY_HAND)
def test_checks_of_names_and_output(make, check):
    getattr(estimator_checks, check)("OnArrays", OnArrays(make()))


@pytest.mark.parametrize("check", WITHOUT_DATA)
@pytest.mark.parametrize(
    "estimator", [*TRANSFORMERS, KNeighborsGraph()], ids=lambda e: type(e).__name__
)
def test_checks_of_parameters(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)
