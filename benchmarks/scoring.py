"""Each graph's protocol, through `skembed.evaluation`."""

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

from benchmarks.common import load
from skembed.evaluation import classification_scores, multilabel_scores, regression_scores

WORDS = ("cora", "citeseer", "pubmed", "wiki", "blogcatalog", "acm", "imdb")
TABLES = ("minesweeper", "tolokers", "twitch-partners", "house-knn", "chameleon")
BARE = ("blogcatalog10k", "dblp51k")


def score(vectors, name):
    """Return a table's `plain_score`, or else Micro-F1 with few labels."""
    data = load(name)
    if name in TABLES:
        return plain_score(vectors, name)
    if name in BARE:  # some of dblp51k's classes are too small to stratify
        y = data.target if data.target.ndim == 2 else pd.get_dummies(data.target).to_numpy()
        return multilabel_scores(vectors, y, train_sizes=[0.1], n_repeats=1).micro_f1.item()
    split = (data.train, data.test) if "test" in data else None
    scores = classification_scores(vectors, data.target, train_sizes=[0.1], split=split)
    return scores.micro_f1.item()


def plain_score(X, name, *steps, trees=False):
    """Return the R2 or AUC of the steps and an untuned model, with half of the labels."""
    y, splits = load(name).target, {"train_sizes": [0.5], "n_repeats": 3}
    boosting = {"max_features": 0.3, "early_stopping": False, "random_state": 0}
    if y.dtype.kind == "f":
        last = HistGradientBoostingRegressor(**boosting) if trees else Ridge()
        return regression_scores(X, y, regressor=make_pipeline(*steps, last), **splits).r2.item()
    last = HistGradientBoostingClassifier(**boosting) if trees else LogisticRegression(max_iter=500)
    return classification_scores(X, y, classifier=make_pipeline(*steps, last), **splits).auc.item()
