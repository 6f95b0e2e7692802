"""The frozen table from the arrays of format 2, release 0.2, to steps.

It names steps by kind and version and imports none, so that no later change reaches it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

# The settings that came with format 3, at the values that keep the earlier formulas.
_NETWORK = {"final_activation": False, "init": "linear"}
_WALKS = {"sample_windows": True, "share_negatives": True, "noise_exponent": 0.75, "init": "sketch"}
_ADDED: dict[str, dict[str, Any]] = {
    "DANECodes": _NETWORK
    | {"standardize": True, "pairs": "batch", "contrast": True, "code_length": 1.5},
    "MVCDNECodes": _NETWORK | {"standardize": True, "balance_views": True},
    "SANRLCodes": _NETWORK | {"shared_negatives": 64, "alternate": False},
    "DMGICodes": {
        "agreement_weight": 0.0,
        "n_cues": 0,
        "init": "linear",
        "encoder_bias": True,
        "discriminator_bias": "batch",
        "rescale": True,
        "reshuffle": False,
        "dropout": 0.0,
    },
    "Node2VecCodes": _WALKS,
    "Asp2VecCodes": _WALKS | {"aspect_init": "copies"},
}


class _Model:
    """The steps so far, and the stored arrays that none of them has taken yet."""

    def __init__(self, state: dict[str, Any]) -> None:
        self.settings, self.history = state["settings_"], state["history_"]
        self.left: dict[str, np.ndarray] = dict(state["state_"])
        self.steps: dict[str, dict[str, Any]] = {}
        self.relevance = 1.0
        self.links = self.add("links", "Links", "graph", directed=False, totals=None, strengths_={})

    def add(self, name: str, kind: str, *inputs: str, using: Any = (), **fields: Any) -> str:
        fields = _ADDED.get(kind, {}) | fields
        self.steps[name] = {
            "kind": kind,
            "version": 1,
            "inputs": inputs,
            "using": using,
            "settings": {key: value for key, value in fields.items() if not key.endswith("_")},
            "arrays": {key: value for key, value in fields.items() if key.endswith("_")},
        }
        return name

    def take(self, name: str) -> np.ndarray:
        if name not in self.left:
            raise ValueError(f"The stored array {name!r} is missing.")
        return self.left.pop(name)

    def same(self, names: str) -> dict[str, Any]:
        return {name: self.settings[name] for name in names.split()}

    def dense(self, name: str) -> np.ndarray:
        return np.vstack([self.take(f"network/{name}.{part}") for part in ("weight", "bias")])

    def network(self, name: str, hidden_layers: str) -> list[np.ndarray]:
        depth = len(self.settings[hidden_layers]) + 1
        return [self.dense(f"{name}.layers.{layer}") for layer in range(depth)]

    def standardise(self, name: str, rows: str, scope: str) -> str:
        centre, floor = self.take(f"{scope}/centre"), self.take(f"{scope}/floor")
        return self.add(name, "Standardise", rows, centre_=centre, floor_=floor)

    def structure(self, name: str, scope: str, order: int) -> str:
        basis = self.take(f"by_node/{scope}/basis")
        options = {"rank": basis.shape[1], "n_rounds": 3, "optional": scope == "optional"}
        rows = self.add(f"{name}_directions", "Directions", "graph", **options, basis_=basis)
        walk = self.add(f"{name}_walk", "WalkMatrix", self.links)
        rows = self.add(f"{name}_proximity", "HopMean", rows, walk, n_hops=order)
        return self.standardise(name, self.add(f"{name}_unit", "UnitRows", rows), scope)

    def attributes(self) -> str:
        names = "count_columns measurement_columns count_weights count_sizes measurement_scales"
        arrays = {f"{name}_": self.take(f"scaler/{name}") for name in names.split()}
        rows = self.add("scaled", "Scale", "graph", focus=self.settings["column_focus"], **arrays)
        if not len(arrays["count_columns_"]) + len(arrays["measurement_columns_"]):
            return self.structure("attributes", "no_attributes", 4)
        basis = self.take("attributes/basis")
        rows = self.add("sketch", "Sketch", rows, rank=self.settings["rank"], basis_=basis)
        rows = self.standardise("standard_sketch", rows, "attributes")
        self.relevance = self.take("attributes/relevance").item()
        self.add("relevance", "Relevance", value_=self.relevance)
        power, matrix = self.settings["edge_focus"], self.take("attributes/focus/weighting")
        rows = self.add("edge_focus", "EdgeFocus", rows, power=power, matrix_=matrix)
        return self.standardise("attributes", rows, "attributes/focus")

    def single_view(self) -> str:
        rows = self.attributes()
        if self.relevance == 1 or self.settings["n_components"] < 4:
            return rows
        structure = self.structure("unrelated", "optional", 4)
        return self.add("view", "Join", structure, rows, weights=(0.4 * (1 - self.relevance), 1))

    def two_views(self) -> tuple[str, str]:
        structure = self.structure("structure", "structure", self.settings["order"])
        attributes = self.attributes()
        if self.relevance < 1:
            step = self.add("unrelated_step", "DiffusionMatrix", self.links)
            structure = self.smooth("unrelated", structure, step, 1 - self.relevance, "unrelated/")
            structure = self.standardise("standard_unrelated", structure, "unrelated")
        fill = {"regression_": self.take("structure/regression")}
        structure = self.add("structure_view", "FillEmpty", structure, attributes, **fill)
        fill = {"regression_": self.take("attributes/regression")}
        return structure, self.add("attribute_view", "FillEmpty", attributes, structure, **fill)

    def layers(self) -> tuple[str, tuple[float, ...]]:
        weights = self.take("layer_weights")
        self.add("layer_weights", "LayerWeights", weights_=weights)
        return self.add("layers", "Layers", "graph", self.links), tuple(weights.tolist())

    def smooth(self, name: str, rows: str, step: str, strength: float, scope: str = "") -> str:
        if not self.settings["smoothing"]:
            return rows
        options = {"n_hops": self.settings["smoothing"], "strength": strength}
        return self.add(name, "Smooth", rows, step, **options, kept_=self.take(f"{scope}kept"))

    def smoothed(self, codes: str, step: str | None = None) -> str:
        step = step or self.add("step", "DiffusionMatrix", self.links)
        rows = self.standardise("standard_codes", codes, "codes")
        rows = self.smooth("smooth", rows, step, self.relevance)
        return self.standardise("smoothed", rows, "smoothed")

    def polish(self, rows: str) -> None:
        if noise := self.settings["sharpening"]:
            rows = self.add("sharpen", "Sharpen", rows, noise=noise, matrix_=self.take("filter"))
            rows = self.standardise("sharpened", rows, "sharpened")
        if weight := self.settings["denoising"]:
            options = {
                "temperature": self.take("group_temperature").item(),
                "group_counts_": self.take("group_counts"),
                "centres_": self.take("centres"),
            }
            rows = self.add("denoise", "Denoise", rows, weight=weight, **options)
        self.output(rows, self.settings["n_components"])

    def output(self, rows: str, width: int) -> str:
        offset = self.take("offset")
        return self.add(
            "output", "OutputLength", rows, width=width, keeps_sizes=True, offset_=offset
        )


def _diffusion(m: _Model) -> None:
    rows = m.single_view()
    layers, weights = m.layers()
    step = m.add("step", "MixedDiffusion", layers, weights=weights)
    if weight := m.settings["structure_weight"]:
        rows = m.add(
            "both", "Join", rows, m.structure("structure", "structure", 4), weights=(1, weight)
        )
    rows = m.smoothed(rows, step)
    width = m.settings["n_components"]
    if len(m.steps[rows]["arrays"]["centre_"]) > width:
        rows = m.add("reduce", "Reduce", rows, width=width, matrix_=m.take("axes"))
    m.polish(rows)


_TWO_VIEWS = (
    "n_components structure_hidden_layers attribute_hidden_layers activation structure_weight"
)


def _dane(m: _Model) -> None:
    views = m.two_views()
    weights = "negatives high_order_weight attribute_weight first_order_weight agreement_weight"
    fields = m.same(f"{_TWO_VIEWS} {weights}") | {"relevance": m.relevance, "history_": m.history}
    for index, view in enumerate(("structure", "attribute")):
        for part in ("encode", "decode"):
            fields[f"{view}_{part}r_"] = m.network(f"{index}.{part}", f"{view}_hidden_layers")
    m.polish(m.smoothed(m.add("codes", "DANECodes", *views, using=(m.links,), **fields)))


def _mvcdne(m: _Model) -> None:
    views = m.two_views()
    weights = "variant cross_view_weight dropout structure_nonzero_weight attribute_nonzero_weight"
    fields = m.same(f"{_TWO_VIEWS} {weights}") | {"history_": m.history}
    is_gated = m.settings["variant"] == "encoder"
    for index, (view, other) in enumerate([("structure", "attribute"), ("attribute", "structure")]):
        fields[f"{view}_encoder_"] = m.network(f"own.{index}", f"{view}_hidden_layers")
        cross = m.network(f"cross.{index}", f"{other}_hidden_layers") if is_gated else []
        fields[f"{view}_cross_"] = cross
    fields["gates_"] = [m.dense(f"gates.{index}") for index in range(2 * is_gated)]
    targets = (m.links, "attributes_directions.basis_")
    targets = ("scaled", "sketch.basis_") if "sketch" in m.steps else targets
    using = (m.links, "structure_directions.basis_", *targets)
    m.polish(m.smoothed(m.add("codes", "MVCDNECodes", *views, using=using, **fields)))


def _sanrl(m: _Model) -> None:
    rows = m.single_view()
    if m.settings["aggregate"]:
        mean = m.add("mean", "MeanMatrix", m.links, **m.same("self_weight"), relevance=m.relevance)
        rows = m.add("aggregate", "HopMean", rows, mean, n_hops=1)
        rows = m.standardise("aggregated", rows, "aggregated")
    fields = m.same(
        "n_components hidden_layers activation window n_negatives reconstruction_weight "
        "skip_gram_weight weight_decay"
    )
    fields |= {f"{part}r_": m.network(part, "hidden_layers") for part in ("encode", "decode")}
    codes = m.add("codes", "SANRLCodes", rows, using=(m.links,), history_=m.history, **fields)
    m.polish(m.smoothed(codes))


def _dmgi(m: _Model) -> None:
    rows = m.single_view()
    layers, prior = m.layers()
    fields = m.same(
        "n_components aggregation readout self_weight order consensus_weight corruption_weight "
        "weight_decay supervised_weight confidence_weight"
    )
    fields |= {f"{name}_": m.take(f"network/{name}") for name in ("weights", "biases", "queries")}
    scopes = [f"layer{index}" for index in range(len(prior))]
    is_auto = m.settings["self_weight"] == "auto"
    fields["own_shares_"] = np.array([m.take(f"{s}/own_share") for s in scopes if is_auto])
    fields["scales_"] = np.array([m.take(f"{scope}/scale") for scope in scopes])
    fields |= {"selectivity": m.relevance, "attention_": m.take("attention"), "history_": m.history}
    codes = m.add("codes", "DMGICodes", rows, layers, prior=prior, relevance=m.relevance, **fields)
    links, totals = m.links, tuple(m.take("layer_totals").tolist())
    if len(totals) > 1:
        links = m.add("weighted", "Links", "graph", directed=False, totals=totals, strengths_={})
    m.polish(m.smoothed(codes, m.add("step", "DiffusionMatrix", links)))


def _walks(m: _Model, kind: str, settings: str, tables: str) -> None:
    walked = m.links
    if m.settings["directed"]:
        walked = m.add("arrows", "Links", "graph", directed=True, totals=None, strengths_={})
    fields = m.same(f"walk_length window n_negatives {settings}") | {"history_": m.history}
    fields |= {f"{name}_": m.take(f"by_node/{name}") for name in tables.split()}
    width = fields["centres_"].shape[1]
    rows = m.add("codes", kind, "graph", using=(m.links, walked), width=width, **fields)
    rows = m.standardise(
        "standard_codes", m.add("linked", "UnitLinkedRows", rows, m.links), "codes"
    )
    rows = m.smooth("smooth", rows, m.add("step", "DiffusionMatrix", m.links), 1.0)
    rows = m.add("smoothed", "UnitRows", rows)
    rows = m.output(rows, width)
    if width < m.settings["n_components"]:
        size, typical = m.settings["popularity"], m.take("popularity")
        m.add("popularity", "Popularity", rows, m.links, size=size, typical_=typical)


_ASPECTS = (
    "n_aspects selector temperature separation_weight separation_threshold warm_up_epochs "
    "metapaths aspect_types"
)
_TABLE: dict[str, Callable[[_Model], None]] = {
    "DiffusionEmbedding": _diffusion,
    "DANE": _dane,
    "MVCDNE": _mvcdne,
    "SANRL": _sanrl,
    "DMGI": _dmgi,
    "Node2Vec": lambda m: _walks(m, "Node2VecCodes", "p q", "centres contexts"),
    "Asp2Vec": lambda m: _walks(m, "Asp2VecCodes", _ASPECTS, "centres aspects usage"),
}


def to_format_3(class_names: list[str], state: dict[str, Any]) -> dict[str, Any]:
    """Replace the named arrays of a fitted estimator, or of a subclass of one, by its steps."""
    if "edge_focus" in state:  # an attribute method, whose output was its codes alone
        added = {"profile_weight": 0.0, "structure_weight": state.get("structure_weight", 0.0)}
        state = state | added
        if "settings_" in state:
            state["settings_"] = added | state["settings_"]
    if "state_" not in state:
        return state
    model = _Model(state)
    next(_TABLE[name] for name in class_names if name in _TABLE)(model)
    if model.left:
        raise ValueError(f"The stored arrays {sorted(model.left)} are left over.")
    kept = {key: value for key, value in state.items() if key not in ("state_", "history_")}
    return kept | {"steps_": {"last": list(model.steps)[-1], "steps": model.steps}}
