"""The error and the warning that users see."""


class LPBenchError(Exception):
    """A problem that the user can fix. The message names the cause and the remedy."""


class LPBenchWarning(UserWarning):
    """A result that stands, but that the user should not trust without reading this."""


def require(condition: object, message: str) -> None:
    """Raise an `LPBenchError` with the message unless the condition holds."""
    if not condition:
        raise LPBenchError(message)


def explanation(error: BaseException) -> str:
    """The error as one line for the user."""
    if isinstance(error, LPBenchError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free space."
    return repr(error)
