"""Tune an embedding and a classifier together, and compare with the attributes alone."""

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline

from skembed import DANE
from skembed.datasets import make_graph
from skembed.preprocessing import NodeAttributes

graph, y = make_graph(2000, n_classes=6)
print(graph)

pipe = Pipeline([("emb", DANE()), ("clf", LogisticRegression())])
grid = {"emb__n_components": [64, 128], "clf__class_weight": [None, "balanced"]}
search = GridSearchCV(pipe, grid, cv=5).fit(graph, y)  # trains DANE twice, not 21 times
print(f"DANE:            {search.best_score_:.3f} with {search.best_params_}")

baseline = Pipeline([("own", NodeAttributes()), ("clf", LogisticRegression())])
print(f"attributes only: {cross_val_score(baseline, graph, y, cv=5).mean():.3f}")
