"""DMGI: Deep Multiplex Graph Infomax."""

from skembed.methods._dmgi._estimator import DMGI

__all__ = ["DMGI"]
