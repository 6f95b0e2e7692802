"""The settings that every paper has, and our defaults do not."""

#: Whole rows, a random start, full passes of plain Adam, and none of our finishing.
PLAIN = {
    "scaling": "none",
    "sketch": False,
    "init": "random",
    "batches_per_epoch": None,
    "learning_rate_schedule": "constant",
    "epsilon": 1e-8,
    "tol": None,
    "column_focus": 0.0,
    "edge_focus": 0.0,
    "profile_weight": 0.0,
    "smoothing": 0,
    "sharpening": 0.0,
    "denoising": 0.0,
    "standardize": False,
}
