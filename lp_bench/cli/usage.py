"""What --help prints. Hydra's own help takes a second, and lists every file in conf/tuned."""

import re
import textwrap

from omegaconf import OmegaConf

from lp_bench.cli.arguments import split_config_dirs
from lp_bench.cli.commands import COMMANDS
from lp_bench.runs.settings.composing import composed, options, without_hydra

_GROUPS = ("dataset", "split", "model", "negatives", "logger", "experiment", "search")
_ONE_VALUE = re.compile(r"[^-][^,(]*=[^,(]*")  # A setting without a list or a range.
_TEXT = """\
lp_bench trains and evaluates link predictors, and recommends new links.

  python -m lp_bench model=sgcn dataset=pubmed
  python -m lp_bench model=llp dataset=cora split=cold_start runs=5
  python -m lp_bench -m dataset=cora,pubmed model=gcn,sgcn,utgcn layers=1,2
  python -m lp_bench dataset.edges=edges.csv dataset.features=nodes.csv

Commands, each with its own --help: {commands}

Choices
{choices}

Settings, changed with KEY=VALUE. Add a choice, as in model=llp --help, to see its settings.
{settings}
--config-dir DIR adds your own models and datasets. --hydra-help lists Hydra's flags."""


def usage(words: list[str]) -> str:
    """The help for the choices among the command line's `words`. A sweep's lists do not count."""
    config_dirs, rest = split_config_dirs(words)
    with composed([word for word in rest if _ONE_VALUE.fullmatch(word)], config_dirs) as config:
        settings = OmegaConf.to_yaml(without_hydra(config))
    lines = [f"{group}: {', '.join(options(group, config_dirs))}" for group in _GROUPS]
    choices = "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)
    return _TEXT.format(commands=", ".join(COMMANDS), choices=choices, settings=settings)
