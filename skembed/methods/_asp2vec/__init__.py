"""Asp2Vec: several context vectors for each node, chosen by the window."""

from skembed.methods._asp2vec._estimator import Asp2Vec

__all__ = ["Asp2Vec"]
