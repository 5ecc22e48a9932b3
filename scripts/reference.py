"""Write docs/settings.md from conf/, and docs/api.md from the docstrings. `make docs` runs this."""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from lp_bench.cli.commands import COMMANDS
from lp_bench.models import EmbeddingModel
from lp_bench.runs.output.result import flattened
from lp_bench.runs.settings.composing import CONF, composed, options
from lp_bench.runs.settings.job import COMMON_DATASET_KEYS
from lp_bench.signatures import setting_parameters

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = "<!-- `make docs` writes this page from the source. -->"
API = {
    "Training and loading": [
        "lp_bench.train",
        "lp_bench.load",
        "lp_bench.load_model",
        "lp_bench.report",
        "lp_bench.runs.output.result.Result",
        "lp_bench.serving.predictor.Predictor",
        "lp_bench.reports.notebook.ReportView",
        "lp_bench.LPBenchError",
        "lp_bench.LPBenchWarning",
    ],
    "Models": [
        "lp_bench.models.LinkPredictor",
        "lp_bench.models.EmbeddingModel",
        "lp_bench.models.protocols.HasEmbeddings",
        "lp_bench.models.protocols.ExplainsScores",
        "lp_bench.models.protocols.NeedsTeacher",
        "lp_bench.nn.layers.Linear",
    ],
    "Graphs": [
        "lp_bench.graph.Graph",
        "lp_bench.graph.LinkSpace",
        "lp_bench.graph.Shape",
        "lp_bench.graph.Pairs",
        "lp_bench.graph.Csr",
        "lp_bench.graph.kernels.negatives.NonEdges",
        "lp_bench.graph.history.History",
        "lp_bench.graph.Stage",
        "lp_bench.graph.propagation.operator",
    ],
    "Views": [
        "lp_bench.graph.views.view",
        "lp_bench.graph.views.node_view",
        "lp_bench.graph.views.per_graph",
        "lp_bench.graph.views.ViewContext",
    ],
    "Batches": [
        "lp_bench.sampling.NegativeSampler",
        "lp_bench.sampling.Training",
        "lp_bench.sampling.Batch",
        "lp_bench.sampling.Sampler",
        "lp_bench.sampling.EdgeSampler",
    ],
    "Datasets and splits": ["lp_bench.data.dataset.Dataset", "lp_bench.data.splits.Split"],
    "Metrics": [f"lp_bench.metrics.{name}" for name in ("LinkMetrics", "AUC", "MRR", "HitsAtK")],
}


def comments_in(path: Path) -> dict[str, str]:
    """For each dotted key of a YAML file, the comment above it."""
    comments = {}
    parents: dict[int, str] = {}
    lines: list[str] = []
    for line in path.read_text(encoding="utf-8").splitlines():
        text = line.strip()
        if text.startswith("#") and not text.startswith("# @package"):
            lines.append(text.removeprefix("#").strip())
            continue
        if found := re.match(r"( *)(\w+):", line):
            depth = len(found[1])
            parents = {indent: key for indent, key in parents.items() if indent < depth}
            parents[depth] = found[2]
            if lines:
                comments[".".join(parents.values())] = " ".join(lines)
        lines = []
    return comments


def inherited_comments(group: str, name: str) -> dict[str, str]:
    """The comments of a group's file, and of the files that it builds on."""
    path = CONF / group / f"{name}.yaml"
    comments: dict[str, str] = {}
    for base in yaml.safe_load(path.read_text(encoding="utf-8")).get("defaults", []):
        if isinstance(base, str) and base != "_self_":
            comments |= inherited_comments(group, base)
    own = {key.removeprefix(f"{group}."): text for key, text in comments_in(path).items()}
    return comments | own


def documented_arguments(target: Any) -> dict[str, str]:
    """The `Args` of a function's docstring, or of a class's and its base classes'."""
    meanings = {}
    for owner in reversed(getattr(target, "__mro__", [target])):
        if owner.__module__.startswith("lp_bench"):
            section = inspect.cleandoc(owner.__doc__ or "").partition("Args:\n")[2]
            for names, text in re.findall(r"^    ([\w, ]+): (.*(?:\n        .*)*)", section, re.M):
                meanings |= dict.fromkeys(names.split(", "), " ".join(text.split()))
    return meanings


def table(prefix: str, values: dict[str, Any], meanings: dict[str, str]) -> str:
    rows = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for key, value in values.items():
        default = yaml.safe_dump(value, default_flow_style=True, width=10**6, sort_keys=False)
        default = default.removesuffix("...\n").strip().strip("'")
        meaning = meanings.get(key) or meanings.get(key.partition(".")[0], "")
        cells = [f"`{prefix}{key}`", f"`{default}`", meaning]
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows)


def choice_section(group: str, name: str) -> Iterator[str]:
    with composed([f"{group}={name}", "tuned=none"]) as config:
        settings: Any = OmegaConf.to_container(config[group])
    target = pkgutil.resolve_name(settings.pop("_target_"))
    yield f"### `{group}={name}`"
    yield " ".join((inspect.getdoc(target) or "").partition("\n\n")[0].split())
    if settings:
        meanings = documented_arguments(target) | inherited_comments(group, name)
        values = flattened(settings) | {key: {} for key in settings if settings[key] == {}}
        for key in COMMON_DATASET_KEYS:  # The job's table has these.
            values.pop(key, None)
        yield table(f"{group}.", values, meanings)


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield GENERATED
    yield (
        "Change a setting with `KEY=VALUE` on the command line, or as a keyword of `lp_bench.train`. "
        "`null` means that it is unset. [Running jobs](usage.md) explains how settings combine."
    )
    yield "## The job"
    config = yaml.safe_load((CONF / "config.yaml").read_text(encoding="utf-8"))
    job = flattened({key: config[key] for key in config if key not in ("defaults", "hydra")})
    meanings = comments_in(CONF / "config.yaml")
    meanings |= dict.fromkeys(("layers", "hidden", "patience", "normalize"), "The same.")
    yield table("", job, meanings)
    yield "## Your own graph"
    yield from choice_section("dataset", "file")
    yield from choice_section("dataset", "pyg")
    for group, title in (("split", "Splits"), ("negatives", "Negatives"), ("logger", "Loggers")):
        yield f"## {title}"
        for name in options(group):
            yield from choice_section(group, name)
    yield "## Models"
    yield (
        "A model that trains also takes those of the following settings that it has a use for. "
        "If its own table does not list one, add it with a plus, as in `+model.monitor=mrr`."
    )
    parameters = list(setting_parameters(EmbeddingModel).values())[1:]
    defaults = {parameter.name: parameter.default for parameter in parameters}
    yield table("model.", defaults, documented_arguments(EmbeddingModel))
    for name in options("model"):
        yield from choice_section("model", name)
    yield "## Subcommands"
    for name, command in COMMANDS.items():
        yield f"### `{name}`"
        yield f"```text\n{inspect.getdoc(command)}\n```"


def signature_of(function: Any) -> str:
    """The parameters with their defaults. The docstrings give the types and shapes."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(plain))


def docstring_of(member: Any) -> str:
    """A docstring as Markdown, with its `Args` as a list."""
    text = inspect.cleandoc(member.__doc__)
    text = re.sub(r"\n        +", " ", text)
    text = re.sub(r"^(Args|Attributes|Returns|Raises):\n", r"\1:\n\n", text, flags=re.M)
    return re.sub(
        r"^    (?:([\w, ]+): )?", lambda m: f"- `{m[1]}`: " if m[1] else "", text, flags=re.M
    )


def members_of(cls: type) -> Iterator[str]:
    for name, member in vars(cls).items():
        function = getattr(cls, name, None)
        if name.startswith("_") or not getattr(member, "__doc__", None):
            continue
        if inspect.isfunction(function) or inspect.ismethod(function):
            yield f"#### `{cls.__name__}.{name}{signature_of(function)}`"
            yield docstring_of(function)
        elif type(member).__name__ in ("property", "cached_property"):
            yield f"#### `{cls.__name__}.{name}`"
            yield docstring_of(member)


def api_page() -> Iterator[str]:
    yield "# Python API"
    yield GENERATED
    yield "In shapes, N counts nodes, E edges, F features, P pairs and B the nodes of a block."
    for title, names in API.items():
        yield f"## {title}"
        for name in names:
            member = pkgutil.resolve_name(name)
            is_class = inspect.isclass(member)
            is_built_by_users = not is_class or "__init__" in vars(member)
            yield f"### `{name}{signature_of(member) if is_built_by_users else ''}`"
            yield docstring_of(member)
            if is_class:
                yield from members_of(member)


def pages() -> dict[Path, str]:
    """The text of each generated page."""
    parts = {"settings.md": settings_page(), "api.md": api_page()}
    return {DOCS / name: "\n\n".join(filter(None, page)) + "\n" for name, page in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
