"""The entry of the command line. It imports little, so that even an early Ctrl-C is caught."""

import os
import signal
import sys
import warnings
from typing import Any, NoReturn

from lp_bench.errors import LPBenchError, LPBenchWarning, explanation

_INTERRUPTED = 128 + signal.SIGINT
_BROKEN_PIPE = 141


def main() -> None:
    """Run the subcommand that the first word names, or else train."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            _show_our_warnings_plainly()
            _run(sys.argv[1:])
    except (LPBenchError, OSError) as error:
        exit_with_message(error)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(_INTERRUPTED)


def exit_with_message(error: LPBenchError | OSError) -> NoReturn:
    """End the command with the error's message and no traceback."""
    if isinstance(error, BrokenPipeError):  # The reader, such as `head`, has seen enough.
        os._exit(_BROKEN_PIPE)
    sys.exit(f"Error: {explanation(error)}")


def _run(words: list[str]) -> None:
    from lp_bench.checks import unknown
    from lp_bench.cli.arguments import run_command
    from lp_bench.cli.commands import COMMANDS
    from lp_bench.cli.training import for_hydra, train
    from lp_bench.cli.usage import usage

    if words and words[0] in COMMANDS:
        run_command(COMMANDS[words[0]], words[1:])
    elif {"-h", "--help"} & set(words):
        print(usage(for_hydra(words)))
    elif words and words[0].isalpha():
        raise LPBenchError(
            f"{unknown('command', words[0], list(COMMANDS))} To train, write KEY=VALUE."
        )
    else:
        train(for_hydra(words))


def _show_our_warnings_plainly() -> None:
    show_others = warnings.showwarning

    def show(message: Any, category: type[Warning], *place: Any) -> None:
        if issubclass(category, LPBenchWarning):
            print(f"Warning: {message}", file=sys.stderr)
        else:
            show_others(message, category, *place)

    warnings.simplefilter("default", LPBenchWarning)
    warnings.showwarning = show  # type: ignore[assignment]
