"""The error that users see."""


class LPBenchError(Exception):
    """A problem the user can fix. The message names the cause and the remedy."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise LPBenchError(message)


def explanation(error: LPBenchError | OSError) -> str:
    remedy = ". Check the path, its permissions and the free space." * isinstance(error, OSError)
    return f"{error}{remedy}"
