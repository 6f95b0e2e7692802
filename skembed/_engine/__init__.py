"""What runs a method: the estimator base, steps, recipes, the cache and serving."""
