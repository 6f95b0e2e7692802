"""Propagation, sketches and scaling, on torch tensors."""
