"""Words of Hydra's command line: quoting them, and explaining its errors."""

import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from lp_bench.checks import unknown
from lp_bench.errors import LPBenchError, needs_extra

#: Settings that hold a folder, and may use `${...}`.
_FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
#: Settings that hold a path or a column's name, which stays as it was typed.
_TEXT_KEYS = (
    *("teacher", "split.files", "split.valid_edges", "split.test_edges", "dataset.args.root"),
    *("dataset.edges", "dataset.features", "dataset.node", "dataset.separator"),
    *("dataset.sheet", "dataset.features_sheet"),
    *("dataset.source", "dataset.target", "dataset.weight", "dataset.time"),
)
#: Settings that hold one such text, or a list of them in brackets.
_TEXT_LIST_KEYS = ("dataset.where",)
#: A choice, and the settings that imply it.
_IMPLIED = {
    "dataset=file": {"dataset.edges"},
    "split=given": {"split.valid_edges", "split.test_edges"},
    "split=temporal": {"split.repeats", "split.shift", "split.test_from", "split.valid_from"},
}
#: The choices that Hydra's plugins supply, each with the words that ask for it and with its extra.
_IN_EXTRAS = {
    "hydra/sweeper/optuna": ("search=", "search"),
    "hydra/launcher/joblib": ("hydra/launcher=joblib", "sweep"),
    "hydra/launcher/submitit_slurm": ("hydra/launcher=slurm", "sweep"),
}
# An item of a list is in double quotes, in single quotes, or bare.
_LIST_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+?))\s*(?:,|$)""")


def key_of(word: str) -> str:
    """`+model.lr=0.1` -> `model.lr`."""
    return word.partition("=")[0].lstrip("+~")


def is_quoted(text: str) -> bool:
    """Whether the text begins and ends with the same quotation mark."""
    return len(text) > 1 and text[0] == text[-1] and text[0] in "'\""


def is_list(text: str) -> bool:
    """Whether the text stands in square brackets."""
    return text.startswith("[") and text.endswith("]")


def list_items(text: str) -> list[str]:
    """`[007, 'a, b']` -> the texts `007` and `a, b`. Hydra would read the first as a number."""
    return ["".join(forms) for forms in _LIST_ITEM.findall(text[1:-1])]


def quoted(text: str) -> str:
    """Text as a string of Hydra's grammar, where a backslash counts only before a quote."""
    doubled = re.sub(r"(\\+)(?='|\Z)", r"\1\1", text)
    return "'" + doubled.replace("'", r"\'") + "'"


def literal(text: str) -> str:
    """Like `quoted`, and `${...}` stays as typed."""
    doubled = re.sub(r"(\\+)(?=\$\{)", r"\1\1", text)
    return quoted(doubled.replace("${", r"\${"))


def protect_text(word: str, sweep: bool = False) -> str:
    """Quote a value that is text. Hydra's grammar rejects many paths, and reads `007` as 7."""
    key, _, value = word.partition("=")
    name = key_of(word)
    if value in ("", "null") or is_quoted(value):
        return word
    if name in _FOLDER_KEYS:
        return f"{key}={quoted(value)}"
    if name in _TEXT_LIST_KEYS and is_list(value):
        return f"{key}=[{','.join(map(literal, list_items(value)))}]"
    if name in _TEXT_KEYS or name in _TEXT_LIST_KEYS:
        alternatives = value.split(",") if sweep else [value]
        return f"{key}={','.join(map(literal, alternatives))}"
    return word


def implied(words: Sequence[str]) -> list[str]:
    """The choices that go without saying, such as `dataset=file` for `dataset.edges=FILE`."""
    keys = {key_of(word) for word in words if not word.endswith("=null")}
    return [word for word, signs in _IMPLIED.items() if keys & signs and key_of(word) not in keys]


@contextmanager
def explained() -> Iterator[None]:
    """Turn Hydra's and OmegaConf's errors into one line each."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise LPBenchError(_explain(error)) from error


def _explain(error: Exception) -> str:
    first_line = str(error).partition("\n")[0].rstrip(".")
    if isinstance(error, MissingConfigException) and error.missing_cfg_file in _IN_EXTRAS:
        return needs_extra(*_IN_EXTRAS[error.missing_cfg_file])
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        return _unknown_choice(error.missing_cfg_file, error.options)
    if isinstance(error, OverrideParseException):
        return f"Cannot read '{error.override}': write KEY=VALUE, quoting special characters."
    if found := re.match(r"Could not override '(.+?)'", first_line):
        return _unknown_setting(found[1], error.__cause__)
    if found := re.match(r"Ambiguous value for argument '(.+)'", first_line):
        return f"{found[1]} lists several values: add -m to run them all."
    if found := re.match(r"Missing mandatory value: (\S+)", first_line):
        key = getattr(error, "full_key", None) or found[1]
        return f"{key} has no value: add {key}=..."
    return f"{first_line}. See --help."


def _unknown_choice(config: str, options: Sequence[str]) -> str:
    """`config` is the group and the name, as in `model/sgnc`."""
    group, _, name = config.partition("/")
    if group == "dataset" and ("." in name or "/" in name):
        return f"dataset= takes a benchmark's name: for a file, write dataset.edges={name}."
    group, _, name = config.rpartition("/")
    return f"{unknown(group, name, options)} For one of your own, add --config-dir DIR."


def _unknown_setting(key: str, cause: BaseException | None) -> str:
    """Name the nearest setting of the same group. OmegaConf's error holds that group's node."""
    group, dot, name = key.rpartition(".")
    node = getattr(cause, "parent_node", None)
    siblings = [str(sibling) for sibling in node] if isinstance(node, DictConfig) else []
    if not group:
        siblings += ["experiment", "search", "tuned"]
    message = f"Unknown setting '{key}'."
    if close := difflib.get_close_matches(name, siblings, n=1):
        message += f" Did you mean {group}{dot}{close[0]}?"
    message += " --help lists the settings."
    if key.startswith(("model.", "trainer.", "dataset.args.", "dataset.columns.")):
        message += f" For one that it does not list, write +{key}=VALUE."
    return message
