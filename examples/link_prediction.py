"""Predict hidden edges, beside the degree-only baseline, and suggest new ones."""

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline

from skembed import Asp2Vec
from skembed.datasets import make_graph
from skembed.link_prediction import EdgeEmbedder, degree_features, split_edges, top_links

graph, _ = make_graph(2000, n_classes=20, homophily=0.9)
pairs, y = split_edges(graph, test_size=0.2)

pipe = Pipeline([("emb", EdgeEmbedder(Asp2Vec())), ("clf", LogisticRegression())])
grid = {"emb__estimator__n_components": [16, 64], "emb__operator": ["hadamard", "l1"]}
search = GridSearchCV(pipe, grid, scoring="roc_auc").fit(pairs, y)
baseline = cross_val_score(LogisticRegression(), degree_features(pairs), y, scoring="roc_auc")
print(f"AUC of Asp2Vec:      {search.best_score_:.3f}")
print(f"AUC of degree alone: {baseline.mean():.3f}")

print(top_links(search.best_estimator_, graph, [0, 1], k=3))
