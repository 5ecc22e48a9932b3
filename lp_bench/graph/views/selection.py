"""The views that one model uses, in the form in which they are configured and saved."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from lp_bench.checks import choice
from lp_bench.errors import LPBenchError, require
from lp_bench.graph.graph import Graph
from lp_bench.graph.growth import growth_of
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.views.context import ViewContext
from lp_bench.graph.views.registry import Columns, Settings, View, groups, registered

#: A view's name, or a mapping with its `name`, any of its settings and, once saved, its `columns`.
ViewEntry = str | Mapping[str, Any]
ONLY_COLUMN = "value"
_UPDATED = (
    "Low-rank components and similar nodes were renewed only for the ends of the new edges; "
    "exact=true derives them anew."
)


@dataclass(frozen=True)
class ChosenView:
    """A view with a value for each of its settings. Its `columns` are known after training."""

    name: str
    settings: Settings
    columns: tuple[str, ...] = ()

    @classmethod
    def parse(cls, entry: ViewEntry) -> "ChosenView":
        given = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
        require("name" in given, f"The view {entry} has no name: write it as {{name: NAME, ...}}.")
        name = given.pop("name")
        columns = tuple(given.pop("columns", ()))
        settings = registered(name).defaults
        for key, value in given.items():
            settings[choice(f"setting of the view {name}", key, settings)] = _hashable(value)
            registered(name).check_type(name, key, value)
        for key, value in settings.items():
            require(
                value is not inspect.Parameter.empty,
                f"The view {name} needs its setting {key}: write {{name: {name}, {key}: VALUE}}.",
            )
        return cls(name, settings, columns)

    @property
    def view(self) -> View:
        return registered(self.name)

    def compute(self, context: ViewContext, pairs: Pairs) -> Columns:
        """The view's columns: those that were saved, in their order, or else all of them."""
        found = self.view.function(context, pairs, **self.settings)
        if not isinstance(found, dict):
            found = {ONLY_COLUMN: found}
        for column in self.columns or found:
            values = found.get(column)
            require(
                isinstance(values, Tensor) and values.shape == (len(pairs),),
                f"The view {self.name} must give a tensor with one number a pair in its column "
                f"'{column}': mend the view, or train again if its columns have changed.",
            )
        return {column: found[column] for column in self.columns or found}


@dataclass(frozen=True)
class ViewSelection:
    """Views in the order of their columns."""

    chosen: tuple[ChosenView, ...]

    @classmethod
    def parse(cls, entries: Sequence[ViewEntry], without: Sequence[str] = ()) -> "ViewSelection":
        """The views of `entries` that are in none of the groups `without`."""
        for group in without:
            choice("view in model.without", group, groups())
        parsed = [ChosenView.parse(entry) for entry in entries]
        return cls(tuple(chosen for chosen in parsed if chosen.view.group not in without))

    def saved(self) -> list[dict[str, Any]]:
        """Entries from which `parse` makes this selection again, whatever the defaults become."""
        return [
            {"name": chosen.name, **chosen.settings, "columns": list(chosen.columns)}
            for chosen in self.chosen
        ]

    def adapted_to(self, graph: Graph) -> "ViewSelection":
        """The views that apply to a training graph, with the settings that it calls for."""
        kept = []
        for chosen in self.chosen:
            if chosen.view.needs_features and graph.features is None:
                continue
            adapt = chosen.view.adapt
            settings = adapt(graph, chosen.settings) if adapt else chosen.settings
            if settings is not None:
                kept.append(replace(chosen, settings=settings))
        require(bool(kept), "No view is left for this graph: name fewer groups in model.without.")
        return ViewSelection(tuple(kept))

    def with_columns(self, context: ViewContext, pairs: Pairs) -> "ViewSelection":
        """This selection with its columns fixed to those that the views give for these pairs."""
        fixed = [replace(view, columns=tuple(view.compute(context, pairs))) for view in self.chosen]
        return ViewSelection(tuple(fixed))

    @property
    def column_groups(self) -> list[str]:
        """The group of each column."""
        return [chosen.view.group for chosen in self.chosen for _ in chosen.columns]

    @property
    def column_names(self) -> list[str]:
        """A name for each column, such as `degree.first` or `feature_cosine(form=aligned).value`."""
        return [f"{self._label(view)}.{column}" for view in self.chosen for column in view.columns]

    def _label(self, view: ChosenView) -> str:
        """The view's name, with the settings that tell it from other uses of the same view."""
        uses = [other for other in self.chosen if other.name == view.name]
        telling = [
            f"{key}={value}"
            for key, value in view.settings.items()
            if any(other.settings[key] != value for other in uses)
        ]
        return f"{view.name}({', '.join(telling)})" if telling else view.name

    def compute(self, context: ViewContext, pairs: Pairs) -> Tensor:
        """[P, V] float32 values of all columns."""
        columns: list[Tensor] = []
        for chosen in self.chosen:
            columns += chosen.compute(context, pairs).values()
        table = torch.stack([values.float() for values in columns])
        broken = (~table.sum(1).isfinite()).nonzero()
        if len(broken):
            raise LPBenchError(
                f"The view {self.column_names[int(broken[0])]} is NaN or infinite for some pairs: "
                "mend it, or leave its group out with model.without."
            )
        return table.T

    def approximations(self, graph: Graph) -> list[str]:
        """A sentence on each way in which these views are not exact on `graph`."""
        sentences = []
        for chosen in self.chosen:
            describe = chosen.view.approximation
            if describe and (sentence := describe(graph, chosen.settings)):
                sentences.append(sentence)
        growth = growth_of(graph)
        if growth is not None and growth.rows:
            sentences.append(_UPDATED)
        return list(dict.fromkeys(sentences))


def _hashable(value: Any) -> Any:
    """Settings come from YAML and JSON as lists, and `per_graph` needs tuples."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return tuple(_hashable(item) for item in value)
    return value
