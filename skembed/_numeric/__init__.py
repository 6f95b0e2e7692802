"""Linear algebra, torch layers and their trainer, and the numba kernels of the walk methods."""
