"""Progress bars, which show on a terminal and in a notebook, and never in a log file."""

import sys
from typing import Any

from tqdm import tqdm


def in_notebook() -> bool:
    """Whether this process is the kernel of a notebook, as in Jupyter, Colab or VS Code."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def progress_bar(label: str | None, **options: Any) -> tqdm:
    """A bar with tqdm's `options` that goes away when it closes. Without a label it never shows."""
    if label is None:
        return tqdm(disable=True, **options)
    if in_notebook():  # It is no terminal, and it paints the standard error red.
        return tqdm(desc=label, leave=False, file=sys.stdout, **options)
    return tqdm(desc=label, leave=False, disable=None, **options)
