"""From each paper's settings to our defaults, one change at a time."""

import time

import pandas as pd
from threadpoolctl import threadpool_limits

import skembed
from benchmarks.common import load, side_by_side
from benchmarks.reporting import report
from benchmarks.scoring import score
from skembed.evaluation import link_scores
from skembed.link_prediction import split_edges

SHORT_RUN = """init final_activation pretrain_epochs pretrain_rate max_epochs batches_per_epoch
    batch_size learning_rate learning_rate_schedule epsilon tol n_iter_no_change"""
LAYERS = "hidden_layers structure_hidden_layers attribute_hidden_layers activation"
SHARED = {
    "Our scaling and focus": "scaling column_focus edge_focus",
    "Finishing": "standardize smoothing denoising unit_halves",
    "256 wide, with side features": "n_components profile_weight structure_weight",
}
# Each rung names the parameters that go to their defaults.
RUNGS = {
    "DANE": {
        "A short run on sketches, from a linear start": f"""sketch proximity high_order_weight
            attribute_weight first_order_weight agreement_weight {SHORT_RUN} {LAYERS}""",
        "Codes of one length, and 4 hops": "code_length order",
        **SHARED,
    },
    "SANRL": {
        "A short run on a sketch, from a linear start": f"""sketch n_walks weight_decay
            {SHORT_RUN} {LAYERS}""",
        "One update, a window of 2, shared negatives": "alternate window shared_negatives",
        "A self-loop that grows with the degree": "self_weight",
        **SHARED,
    },
    "MVCDNE": {
        "A short run on sketches, from a linear start": f"""sketch balance_views {SHORT_RUN}
            {LAYERS}""",
        "Our weights": "cross_view_weight structure_nonzero_weight",
        **SHARED,
    },
    "DMGI": {
        "A short run on a sketch, with `Z` at its optimum": f"""sketch consensus consensus_weight
            corruption_weight weight_decay rescale discriminator_bias encoder_bias reshuffle dropout
            agreement_weight supervised_weight confidence_weight {SHORT_RUN}""",
        "Two hops, and a self-loop that grows with the degree": "order self_weight",
        **SHARED,
    },
    "Asp2Vec": {
        "Sampled windows, shared negatives": "sample_windows share_negatives",
        "Fewer walks, from the sketch": "init walk_length max_epochs walks_per_epoch learning_rate",
        "64 wide, a window of 10": "n_components window n_negatives noise_exponent",
        "Aspects from communities": "aspect_init separation separation_weight clip_warm_up",
        "Finishing": "standardize smoothing",
        "Popularity": "popularity",
    },
}


GRAPHS = {
    "DANE": ["cora"],
    "SANRL": ["cora"],
    "MVCDNE": ["citeseer"],
    "DMGI": ["acm", "imdb"],
    "Asp2Vec": ["cora", "as20graph"],
}
# Each method's page gives the sources.
OTHERS = {
    "DANE": {"The authors' code": ["2,235 s"]},
    "SANRL": {},
    "MVCDNE": {},
    "DMGI": {
        "The authors' code": ["0.890, 1,333 s", "0.625, 925 s"],
    },
    "Asp2Vec": {},
}


def settings(method):
    """Return each rung's parameters. The last rung's are the defaults."""
    cls = getattr(skembed, method)
    defaults, parameters = cls().get_params(), cls.as_published().get_params()
    ladder = {"`as_published()`": parameters}
    for label, names in RUNGS[method].items():
        parameters = parameters | {n: defaults[n] for n in names.split() if n in defaults}
        ladder[label] = parameters
    assert parameters == defaults, {name for name in defaults if parameters[name] != defaults[name]}
    return ladder


def measure(method, parameters, name):
    graph, cls = load(name).graph, getattr(skembed, method)
    if method == "Asp2Vec":
        pairs, y = split_edges(graph, test_size=0.3, keep_connected=True)
        graph = pairs.graph
    estimator = cls(**parameters)
    with threadpool_limits(1):
        cls().fit(graph[:200].subgraph())  # imports and compilation
        skembed.clear_cache()
        start = time.process_time()
        vectors = estimator.fit_transform(graph)
        seconds = time.process_time() - start
    if method == "Asp2Vec":  # its fit comes from the cache
        return f"{link_scores(estimator, pairs, y, max_queries=1)['auc']:.3f}, {seconds:.1f} s"
    return f"{score(vectors, name):.3f}, {seconds:.1f} s"


def ladders():
    cells = [
        (method, label, parameters, name)
        for method in RUNGS
        for label, parameters in settings(method).items()
        for name in GRAPHS[method]
    ]
    results = side_by_side(measure, [(method, p, name) for method, _, p, name in cells])
    rows = {method: dict(OTHERS[method]) for method in RUNGS}
    for (method, label, *_), result in zip(cells, results, strict=True):
        rows[method].setdefault(label, []).append(result)
    for method, table in rows.items():
        table = pd.DataFrame.from_dict(table, "index", columns=GRAPHS[method])
        report(f"ladder {method.lower()}", table.reset_index(names="rung"))
