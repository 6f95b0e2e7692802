"""What people use instead. Each embedding takes a graph, and reads only its matrices."""

import os

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import normalize, scale


def undirected(edges):
    edges = (edges + edges.T).sign()
    return sp.csr_matrix(edges - sp.diags_array(edges.diagonal()))


def attributes_alone(graph):
    """Words as a rank-128 SVD of their tf-idf, and a table's columns standardised."""
    if graph.shape[1] > 64:
        weighted = TfidfTransformer().fit_transform(graph.attributes)
        return TruncatedSVD(128, random_state=0).fit_transform(weighted)
    return scale(SimpleImputer().fit_transform(graph.attributes.toarray().astype(float)))


def neighbour_means(graph):
    """The attributes and the log-degree, with their means one and two hops away."""
    edges = undirected(graph.adjacency)
    own = np.column_stack([attributes_alone(graph), np.log1p(np.diff(edges.indptr))])
    near = normalize(edges, "l1") @ own
    columns = np.hstack([own, near, normalize(edges, "l1") @ near])
    return columns if graph.shape[1] > 64 else scale(columns)  # weak directions must stay small


def smoothed_attributes(graph):
    """Half of the attributes, plus their graph convolutions over one to four hops."""
    own, parts = attributes_alone(graph), []
    for layer in graph.layers.values():
        edges = undirected(layer) + sp.eye(len(own))
        sizes = sp.diags(np.diff(edges.indptr) ** -0.5)
        step, rows = sizes @ edges @ sizes, own
        parts += [rows := step @ rows for _ in range(4)]
    return own / 2 + sum(parts) / len(graph.layers)


def deep_graph_infomax(graph):
    """PyTorch Geometric: one GCN layer of 512 with PReLU, 300 epochs."""
    import torch
    from torch_geometric.nn import DeepGraphInfomax, GCNConv, Sequential

    torch.manual_seed(0)
    x = torch.tensor(graph.attributes.toarray())
    edges = torch.tensor(np.array(undirected(graph.adjacency).nonzero())).long()
    layers = [(GCNConv(x.shape[1], 512, cached=True), "x, edges -> x"), torch.nn.PReLU(512)]
    model = DeepGraphInfomax(
        512,
        Sequential("x, edges", layers),
        summary=lambda z, *args: z.mean(dim=0).sigmoid(),
        corruption=lambda x, edges: (x[torch.randperm(len(x))], edges),
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.001)
    for _ in range(300):
        optimizer.zero_grad()
        model.loss(*model(x, edges)).backward()
        optimizer.step()
    return model(x, edges)[0].detach().numpy()


def gensim_walks(graph):
    """gensim on fastnode2vec's ten walks of 80, 128 wide with a window of 10."""
    from fastnode2vec import Graph, Node2Vec

    edges = np.column_stack(undirected(graph.adjacency).nonzero()).tolist()
    walks = Graph(edges, directed=True, weighted=False, verbose=False)
    model = Node2Vec(walks, 128, 80, window=10, workers=os.cpu_count())
    model.train(epochs=10, verbose=False)
    return np.array([model.wv[node] for node in range(len(graph))])


def prone(graph):
    """nodevectors' ProNE, 128 wide."""
    from nodevectors import ProNE

    return ProNE(n_components=128, verbose=False).fit_transform(undirected(graph.adjacency))


def cleora(graph):
    """pycleora at its defaults, 128 wide."""
    import pycleora

    pairs = np.column_stack(sp.triu(undirected(graph.adjacency)).nonzero()).tolist()
    lines = (f"{source} {target}" for source, target in pairs)
    matrix = pycleora.SparseMatrix.from_iterator(lines, "complex::reflexive::node")
    vectors = np.zeros((len(graph), 128), np.float32)
    vectors[np.array(matrix.entity_ids, int)] = pycleora.embed(matrix, feature_dim=128)
    return vectors


def spectral(graph):
    """scikit-network's Spectral, 128 wide."""
    from sknetwork.embedding import Spectral

    return Spectral(128).fit_transform(undirected(graph.adjacency))


def alternating_least_squares(ratings, k):
    """implicit's ALS. Return ``k`` columns for each row of the ratings."""
    from implicit.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):  # as implicit asks; it has threads of its own
        model = AlternatingLeastSquares(64, regularization=30, alpha=20, random_state=0)
        model.fit(ratings, show_progress=False)
        return model.recommend(np.arange(ratings.shape[0]), ratings, N=k)[0]


def item_neighbours(ratings, k):
    """implicit's item-to-item cosines, after tf-idf."""
    from implicit.nearest_neighbours import TFIDFRecommender

    model = TFIDFRecommender(K=1000)
    model.fit(ratings, show_progress=False)
    return model.recommend(np.arange(ratings.shape[0]), ratings, N=k)[0]
