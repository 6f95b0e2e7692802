"""From two CSV files, here generated ones, to a score, a plot and a saved model."""

from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skembed import DiffusionEmbedding, save
from skembed.io import read_graph
from skembed.plot import EmbeddingDisplay

data = Path(__file__).parent / "data"
columns = ["age", "income", "region"]
graph = read_graph(data / "edges.csv", data / "nodes.csv", attributes=columns, directed=False)
y = graph.align(pd.read_csv(data / "nodes.csv", index_col="id")["plan"])
embedding = DiffusionEmbedding(n_components=32)
print(cross_val_score(make_pipeline(embedding, LogisticRegression()), graph, y).mean())
EmbeddingDisplay.from_estimator(embedding.fit(graph), graph, y).figure_.savefig("embedding.png")
save(embedding, "model.skembed")
