"""Find the useless layer of a multiplex graph, drop it, and cluster the nodes."""

from skembed import DMGI
from skembed.datasets import make_graph
from skembed.evaluation import clustering_scores

graph, y = make_graph(2000, homophily={"calls": 0.7, "mail": 0.5, "spam": 0.0})

dmgi = DMGI(aggregation="attention").fit(graph)
print(dmgi.layer_weights_.round(2).to_string())

useful = graph.select_layers(dmgi.layer_weights_.nlargest(2).index)
for name, data in {"all layers": graph, "the best two": useful}.items():
    print(f"NMI with {name}: {clustering_scores(DMGI().fit_transform(data), y)['nmi']:.3f}")
