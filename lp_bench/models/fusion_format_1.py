"""Fusion models of format 1, whose views were fixed places in a vector padded to 128."""

from collections.abc import Iterator
from typing import Any

from lp_bench.graph.views.registry import registered
from lp_bench.graph.views.selection import ONLY_COLUMN
from lp_bench.models.base import Settings
from lp_bench.storage.tensors import Tensors

#: A view's entry in the settings, and one of its columns.
_Place = tuple[dict[str, Any], str]
_DEFAULTS: Settings = {"hidden": 64, "examples": 32_000, "without": []}
_ENDS = ("first", "second")
_NEAR = [[1, 1], [2, 2], [0, 1], [0, 2]]
_WIDE = [[1, 1], [2, 2], [4, 4], [0, 1], [0, 2], [1, 4]]
_DEPTHS_OF_FORMS = {
    "tf_idf": _NEAR,
    "principal": _WIDE,
    "aligned": [*_WIDE, [8, 8]],
    "whitened": _NEAR[:3],
    "varying": _NEAR,
}
_TYPICALITY = (
    "crowding",
    "neighbourhood_crowding",
    "aligned_length",
    "predicted_degree",
    "neighbourhood_coherence",
    "likeness_to_neighbours",
)


def with_named_views(tensors: Tensors, settings: Settings) -> tuple[Tensors, Settings]:
    """The same model with its views listed by name, and its weights in the order of that list."""
    settings = _DEFAULTS | settings
    places = list(_structure_places(exact_steps=int(tensors["learned.length"])))
    if len(tensors["learned.idf"]):
        places += _content_places()

    entries = []
    for entry, _ in places:
        if entry not in entries and registered(entry["name"]).group not in settings["without"]:
            entries.append(entry)
    views = []
    order = []
    for entry in entries:
        own = [number for number, (other, _) in enumerate(places) if other == entry]
        views.append(entry | {"columns": [places[number][1] for number in own]})
        order += own

    moved = {name: tensor for name, tensor in tensors.items() if name.startswith("head.")}
    moved["head.0.weight"] = tensors["head.0.weight"][order]
    for name in ("idf", "directions", "centre", "spread"):
        moved[f"basis.{name}"] = tensors[f"learned.{name}"]
    for name in ("mean", "scale", "typical"):
        moved[f"statistics.{name}"] = tensors[f"learned.{name}"][order]
    return moved, settings | {"views": views, "extra_views": [], "first_end": "degree"}


def _structure_places(exact_steps: int) -> Iterator[_Place]:
    for name in ("degree", "neighbour_degree", "neighbour_share", "weighted_degree"):
        yield from _columns({"name": name}, *_ENDS)
    yield from _columns({"name": "clustering", "wedges": 16}, *_ENDS)
    yield from _columns({"name": "component_size"}, *_ENDS)
    yield from _columns({"name": "same_component"}, ONLY_COLUMN)
    yield from _columns({"name": "common_neighbours"}, "count", "resource_allocation", "jaccard")
    walks = {"name": "walks", "exact_steps": exact_steps}
    if not exact_steps:
        walks = {"name": "thresholded_walks", "floor": 2e-3}
    yield from _columns(walks, "2", "3", "4", "5", "6", "7", "8", "2_to_8")
    if exact_steps == 16:
        yield from _columns(walks, "9_to_12", "13_to_16")


def _content_places() -> Iterator[_Place]:
    for form, depths in _DEPTHS_OF_FORMS.items():
        yield {"name": "feature_cosine", "form": form}, ONLY_COLUMN
        propagated = {"name": "propagated_cosines", "form": form, "depths": depths}
        for a, b in depths:
            yield propagated, f"{form}_{a}_{b}"
            if a != b:
                yield propagated, f"{form}_{b}_{a}"
    for end in _ENDS:
        for name in _TYPICALITY:
            yield {"name": name}, end
        yield from _columns({"name": "standing_out"}, f"{end}_0", f"{end}_1")
        yield from _columns(
            {"name": "closest_neighbours", "most": 32}, f"{end}_maximum", f"{end}_sum"
        )


def _columns(entry: dict[str, Any], *columns: str) -> list[_Place]:
    return [(entry, column) for column in columns]
