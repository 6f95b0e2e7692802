"""Naming and ranking what estimators return, without torch."""

from skembed.results._naming import check_input_features, indexed_by
from skembed.results._ranking import best_partners, dense, node_vectors, require_room_for_partners

__all__ = [
    "best_partners",
    "check_input_features",
    "dense",
    "indexed_by",
    "node_vectors",
    "require_room_for_partners",
]
