"""Words of Hydra's command line: quoting them, and explaining its errors."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import OmegaConfBaseException

from lp_bench.checks import unknown
from lp_bench.errors import LPBenchError

FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
_FILE_KEYS = ("edges", "features", "source", "target", "weight", "time", "node", "separator")
TEXT_KEYS = ("teacher", "split.files", "dataset.args.root", *(f"dataset.{k}" for k in _FILE_KEYS))


def quoted(text: str) -> str:
    """Text as a string of Hydra's override grammar."""
    return "'" + re.sub(r"(\\*)('|$)", lambda m: m[1] * 2 + (m[2] and "\\'"), text) + "'"


def literal(text: str) -> str:
    """Like `quoted`, and `${...}` stays as typed."""
    return quoted(re.sub(r"(\\*)\$\{", lambda m: m[1] * 2 + "\\${", text))


def quote_paths(word: str, sweep: bool = False) -> str:
    """Hydra's grammar rejects many paths and reads some names as numbers, so quote those values."""
    key, _, value = word.partition("=")
    if value in ("", "null") or (len(value) > 1 and value[0] == value[-1] and value[0] in "'\""):
        return word
    if key.lstrip("+") in FOLDER_KEYS:
        return f"{key}={quoted(value)}"
    if key.lstrip("+") in TEXT_KEYS:
        return f"{key}={','.join(map(literal, value.split(',') if sweep else [value]))}"
    return word


def implied(words: Sequence[str]) -> list[str]:
    """The choices that go without saying: a file for `dataset.edges`, and a split for its times."""
    keys = {word.partition("=")[0].lstrip("+") for word in words if not word.endswith("=null")}
    rules = {"dataset=file": "dataset.edges", "split=temporal": "dataset.time"}
    return [
        word for word, key in rules.items() if key in keys and word.partition("=")[0] not in keys
    ]


@contextmanager
def explained() -> Iterator[None]:
    """Turn Hydra's and OmegaConf's errors into one line each."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise LPBenchError(_explain(error)) from error


def _explain(error: Exception) -> str:
    first = str(error).partition("\n")[0].rstrip(".")
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        return unknown(group, name, error.options)
    if isinstance(error, OverrideParseException):
        return f"Cannot read '{error.override}': write KEY=VALUE, quoting special characters."
    if found := re.match(r"Could not override '(.+?)'", first):
        return (
            f"Unknown setting '{found[1]}': --help lists the settings. "
            f"To add one, write +{found[1]}=VALUE."
        )
    if found := re.match(r"Ambiguous value for argument '(.+)'", first):
        return f"{found[1]} lists several values: add -m to run them all."
    if found := re.match(r"Missing mandatory value: (\S+)", first):
        key = getattr(error, "full_key", None) or found[1]
        return f"{key} has no value: add {key}=..."
    return f"{first}. See --help."
