"""KEY=VALUE words, as the arguments of a subcommand. Its signature gives their names and types."""

import argparse
import inspect
import re
from collections.abc import Callable
from typing import Any, get_args

from lp_bench.checks import choice
from lp_bench.errors import LPBenchError, require
from lp_bench.runs.settings.overrides import is_list, is_quoted, list_items

# The file readers name training's settings, which a subcommand has without the prefix.
_TRAINING_PREFIX = re.compile(r"dataset\.(?=encoding|decimal|dayfirst)")


def split_config_dirs(words: list[str]) -> tuple[list[str], list[str]]:
    """The folders that `--config-dir` names, and the other words."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config-dir", "-cd", action="append", default=[])
    flags, rest = parser.parse_known_args(words)
    return flags.config_dir, rest


def run_command(command: Callable[..., None], words: list[str]) -> None:
    """Call the command with the settings in `words`, or print its docstring for `--help`."""
    name = command.__name__
    if {"-h", "--help"} & set(words):
        print(f"lp-bench {name} KEY=VALUE ...\n\n{inspect.getdoc(command)}")
        return
    parameters = inspect.signature(command).parameters
    arguments = {}
    for word in words:
        key, _, text = word.partition("=")
        require(text, f"Cannot read '{word}': write KEY=VALUE. See {name} --help.")
        parameter = parameters[choice("setting", key, parameters)]
        arguments[key] = _value(key, text, parameter.annotation)
    for key, parameter in parameters.items():
        is_optional = parameter.default is not parameter.empty
        require(key in arguments or is_optional, f"{name} needs {key}=...")
    try:
        command(**arguments)
    except LPBenchError as error:
        raise LPBenchError(_TRAINING_PREFIX.sub("", str(error))) from error


def _value(key: str, text: str, annotation: Any) -> Any:
    """Paths and node names stay as typed."""
    types = get_args(annotation) or (annotation,)
    if bool in types:
        return choice(f"value of {key}", text.lower(), ("true", "false")) == "true"
    if int in types:
        require(text.isdecimal(), f"{key}={text} is not possible: use a whole number.")
        return int(text)
    if float in types:
        require(re.fullmatch(r"\d*\.?\d+", text), f"{key}={text} is not possible: use a number.")
        return float(text)
    if list in types and is_list(text):
        return list_items(text)
    return text[1:-1] if is_quoted(text) else text
