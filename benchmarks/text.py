"""Raw text on nodes: WordNet's definitions, read as words and as pretrained sentence vectors.

It needs WordNet 3.0's database (Princeton University), which Debian has as ``wordnet-base``.
If that is somewhere else, name its folder in ``WNSEARCHDIR``.
"""

import os
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from benchmarks.common import ATTRIBUTE_METHODS, make, score_and_time, timed
from benchmarks.peers import undirected
from benchmarks.reporting import pivot, report
from skembed import Graph
from skembed.evaluation import classification_scores

FILES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def read_wordnet(parts="nvar"):
    """Return the pointers, and the senses with their definitions and lexicographer files."""
    folder, edges, nodes = Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet")), [], []
    for part in parts:
        lines = (folder / f"data.{FILES[part]}").read_text().splitlines()
        for line in (line for line in lines if not line.startswith(" ")):  # not the licence
            head, _, definition = line.partition(" | ")
            offset, topic, _, n_words, *rest = head.split()
            n_pointers, *pointers = rest[2 * int(n_words, 16) :]
            nodes.append((part + offset, definition, topic))
            for at in range(0, 4 * int(n_pointers), 4):
                edges.append((part + offset, pointers[at + 2] + pointers[at + 1]))
    edges = pd.DataFrame(edges, columns=["source", "target"]).drop_duplicates()
    nodes = pd.DataFrame(nodes, columns=["id", "definition", "topic"])
    return edges[edges.target.isin(nodes.id)], nodes


def f1(rows, nodes):
    return classification_scores(rows, nodes.topic, train_sizes=[0.1], n_repeats=1).micro_f1.item()


def tf_idf(graph):
    return TfidfTransformer(sublinear_tf=True).fit_transform(graph.attributes)


def smoothed_tf_idf(graph):
    """Unreduced, plus its means one and two hops away."""
    own, step = tf_idf(graph), normalize(undirected(graph.adjacency), "l1")
    return own + step @ (own + step @ own)


def text():
    methods = {name: make(name).fit_transform for name in ATTRIBUTE_METHODS}
    methods |= {"tf-idf": tf_idf, "tf-idf and its two-hop means": smoothed_tf_idf}
    records = []
    for name, parts in {"wordnet-verbs": "v", "wordnet": "nvar"}.items():
        edges, nodes = read_wordnet(parts)
        graph = Graph.from_edges(edges, nodes, text=["definition"])
        for method, embed in methods.items():
            embed(graph[:500].subgraph())  # imports and compilation
            rows, seconds = timed(embed, graph)
            records.append((method, name, score_and_time(f1(rows, nodes), seconds)))
    report("text", pivot(records, "method", ["wordnet-verbs", "wordnet"]))


def sentences():
    from sentence_transformers import SentenceTransformer

    edges, nodes = read_wordnet("v")
    vectors = SentenceTransformer(SENTENCE_MODEL).encode(nodes.definition.tolist())
    nodes["meaning"], records = list(vectors), []
    inputs = {"words": ["definition"], "vectors": ["meaning"], "both": ["definition", "meaning"]}
    for name, columns in inputs.items():
        words = [column for column in columns if column == "definition"]
        graph = Graph.from_edges(edges, nodes, attributes=columns, text=words)
        for method in "DiffusionEmbedding", "DANE":
            records.append((method, name, f1(make(method).fit_transform(graph), nodes)))
        if name != "both":
            rows = tf_idf(graph) if words else vectors
            records.append(("without the graph", name, f1(rows, nodes)))
    report("sentences", pivot(records, "method", inputs))
