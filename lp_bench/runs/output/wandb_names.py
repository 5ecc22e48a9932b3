"""Our settings and metrics, under names that W&B can sort and filter by."""

import re
from typing import Any


def wandb_name(name: str) -> str:
    """`test/hits@20` -> `test/hits_at_20`. Slashes stay, as W&B groups its panels by them."""
    return re.sub(r"[^A-Za-z0-9_/]", "_", name.replace("@", "_at_"))


def wandb_config(config: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    """A job's nested settings. `model` is the model's name, and `model_settings` has the rest.

    The same holds for the other `names`. W&B reads a dot as a step into a nested value.
    """
    renamed = {f"{key}_settings" if key in names else key: value for key, value in config.items()}
    return _without_dots(renamed) | names


def _without_dots(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {str(key).replace(".", "_"): _without_dots(item) for key, item in value.items()}
