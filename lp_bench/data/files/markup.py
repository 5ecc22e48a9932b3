"""A check on XML before a library reads it."""

from pathlib import Path
from typing import Any
from xml.parsers import expat

from lp_bench.errors import LPBenchError

MAX_DEPTH = 100


def check_xml(path: Path, content: bytes) -> None:
    """Refuse XML that is damaged or nested too deeply, or that declares entities to expand."""
    parser = expat.ParserCreate()
    depth = 0

    def refuse(problem: str) -> None:
        raise LPBenchError(f"{path}, line {parser.CurrentLineNumber}: {problem}.")

    def enter(*_: Any) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH:
            refuse(f"elements are nested over {MAX_DEPTH} deep, which is the limit: flatten them")

    def leave(*_: Any) -> None:
        nonlocal depth
        depth -= 1

    def declare(*_: Any) -> None:
        refuse("XML entities are never expanded: remove the DOCTYPE and write their text in place")

    parser.StartElementHandler = enter
    parser.EndElementHandler = leave
    parser.EntityDeclHandler = declare
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        refuse(f"the XML is damaged ({str(error).partition(':')[0]}): export it again")
