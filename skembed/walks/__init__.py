"""Random walks and skip-gram kernels, in numba."""
