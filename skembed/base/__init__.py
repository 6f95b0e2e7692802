"""The estimator contract: fitting, transforming and the fit cache."""
