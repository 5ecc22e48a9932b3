"""The error and the warning that users see."""


class LPBenchError(Exception):
    """A problem that the user can fix. The message names the cause and the remedy."""


class LPBenchWarning(UserWarning):
    """A result that stands, but that the user should not trust without reading this."""


def require(condition: object, message: str) -> None:
    """Raise an `LPBenchError` with the message unless the condition holds."""
    if not condition:
        raise LPBenchError(message)


def needs_extra(feature: str, extra: str) -> str:
    """The message for a feature whose libraries are in an extra that is not installed."""
    return f"{feature} needs the {extra} extra: pip install 'lp-bench[{extra}]'."


def wrong_output(owner: object, method: str, shape: str, found: object) -> LPBenchError:
    """The error for a method, usually of a user's own class, that did not return this tensor."""
    what = type(found).__name__
    if hasattr(found, "shape"):
        what += f" of shape {list(found.shape)}"
    name = f"{type(owner).__name__}.{method}"
    return LPBenchError(f"{name} must return a tensor of shape {shape}, not a {what}: mend it.")


def explanation(error: BaseException) -> str:
    """The error as one line for the user."""
    if isinstance(error, LPBenchError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free space."
    return repr(error)
