"""Other libraries' embeddings. Each takes a data set and whether to run just a warm-up."""

import importlib.util
import os
import sys
import types

import numpy as np
import scipy.sparse as sp


def undirected(data):
    return (data.adjacency + data.adjacency.T).sign()


def deep_graph_infomax(data, warm_up):
    """PyTorch Geometric: one GCN layer of 512 with PReLU, 300 epochs."""
    import torch
    from torch_geometric.nn import DeepGraphInfomax, GCNConv, Sequential

    torch.manual_seed(0)
    x = torch.tensor(data.attributes.toarray())
    edges = torch.tensor(np.array(undirected(data).nonzero())).long()
    layers = [(GCNConv(x.shape[1], 512, cached=True), "x, edges -> x"), torch.nn.PReLU(512)]
    model = DeepGraphInfomax(
        512,
        Sequential("x, edges", layers),
        summary=lambda z, *args: z.mean(dim=0).sigmoid(),
        corruption=lambda x, edges: (x[torch.randperm(len(x))], edges),
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.001)
    for _ in range(1 if warm_up else 300):
        optimizer.zero_grad()
        model.loss(*model(x, edges)).backward()
        optimizer.step()
    return model(x, edges)[0].detach().numpy()


def fast_node2vec(data, warm_up):
    """fastnode2vec over gensim: 128 wide, 10 walks of 80, window 10, on every core."""
    from fastnode2vec import Graph, Node2Vec

    edges = np.column_stack(undirected(data).nonzero()).tolist()
    graph = Graph(edges, directed=True, weighted=False, verbose=False)
    model = Node2Vec(graph, 128, 4 if warm_up else 80, window=10, workers=os.cpu_count())
    model.train(epochs=1 if warm_up else 10, verbose=False)
    return np.array([model.wv[node] for node in range(data.adjacency.shape[0])])


def feather_node(data, warm_up):
    """karateclub's FeatherNode at its defaults."""
    import networkx as nx

    # Importing all of karateclub needs packages that no longer install, so load only its path.
    package = types.ModuleType("karateclub")
    package.__path__ = importlib.machinery.PathFinder.find_spec(
        "karateclub"
    ).submodule_search_locations
    sys.modules["karateclub"] = package
    path = os.path.join(package.__path__[0], "node_embedding", "attributed", "feathernode.py")
    spec = importlib.util.spec_from_file_location("feathernode", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    model = module.FeatherNode()
    model.fit(nx.from_scipy_sparse_array(undirected(data)), sp.coo_matrix(data.attributes))
    return model.get_embedding()


def prone(data, warm_up):
    """nodevectors' ProNE, 128 wide."""
    from nodevectors import ProNE

    return ProNE(n_components=128, verbose=False).fit_transform(sp.csr_matrix(undirected(data)))


def cleora(data, warm_up):
    """pycleora at its defaults, 128 wide."""
    import pycleora

    pairs = np.column_stack(sp.triu(undirected(data)).nonzero()).tolist()
    lines = (f"{source} {target}" for source, target in pairs)
    graph = pycleora.SparseMatrix.from_iterator(lines, "complex::reflexive::node")
    vectors = np.zeros((data.adjacency.shape[0], 128), np.float32)
    vectors[np.array(graph.entity_ids, int)] = pycleora.embed(graph, feature_dim=128)
    return vectors


STRUCTURE_PEERS = {"ProNE": prone, "Cleora": cleora, "fastnode2vec": fast_node2vec}
PEERS = {"PyG DGI": deep_graph_infomax, "fastnode2vec": fast_node2vec, "FeatherNode": feather_node}
