"""Default quality on tables, unlike neighbours and roles, as a user would score it."""

from benchmarks.common import ATTRIBUTE_METHODS, load, make, pivot, report, side_by_side, yardstick

GRAPHS = (
    "minesweeper",
    "tolokers",
    "twitch-partners",
    "county",
    "house-knn",
    "amherst41",
    "fdcompcn",
    "squirrel-filtered",
    "airports-usa",
)
SETTINGS = {method: (method, {}) for method in ATTRIBUTE_METHODS} | {
    "DANE, untrained": ("DANE", {"max_epochs": 0}),
    "DANE, `profile_weight=0`": ("DANE", {"profile_weight": 0}),
    "DiffusionEmbedding, `structure_weight=0`": ("DiffusionEmbedding", {"structure_weight": 0}),
    "DiffusionEmbedding, codes alone": (
        "DiffusionEmbedding",
        {"structure_weight": 0, "profile_weight": 0},
    ),
}


def measure(name):
    graph, data = load(name)
    features = {
        row: make(method, **parameters).fit_transform(graph)
        for row, (method, parameters) in SETTINGS.items()
    }
    features["neighbour means"] = yardstick.by_hand(data)
    return [(row, name, yardstick.user_score(X, data)) for row, X in features.items()]


def main():
    results = side_by_side(measure, [(name,) for name in GRAPHS])
    report("tables", pivot([record for result in results for record in result], "method", GRAPHS))
