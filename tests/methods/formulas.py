"""Dense NumPy pieces for writing out the papers' formulas."""

import numpy as np

from skembed import Graph

N = 8
_rng = np.random.default_rng(0)
A = np.triu(_rng.random((N, N)) < 0.3, 1) + np.eye(N, k=1) > 0
A = (A | A.T).astype(float)
X = _rng.poisson(0.5, (N, 7)).astype(float) + np.eye(N, 7)
TINY = Graph(A, X)
NODES = np.arange(N)


def array(tensor):
    return tensor.detach().numpy().astype(float)


def sig(x):
    return 1 / (1 + np.exp(-x))


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def tanh_network(perceptron, rows):
    *hidden, last = perceptron.layers
    for layer in hidden:
        rows = np.tanh((rows @ array(layer.weight) + array(layer.bias)) * perceptron.gain)
        rows = rows / perceptron.gain
    return rows @ array(last.weight) + array(last.bias)


def standardised(rows):
    rows = rows - rows.mean(axis=0)
    squares = np.sum(rows**2, axis=1, keepdims=True)
    variances = np.linalg.eigvalsh(rows.T @ rows / len(rows))
    concentration = np.sum(variances**2) / variances.sum() ** 2
    return rows / np.sqrt(squares + variances.sum() * (concentration + 2 * concentration**2) ** 2)


def values(terms):
    return {name: term.item() for name, term in terms.items()}
