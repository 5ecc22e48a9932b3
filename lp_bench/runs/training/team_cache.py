"""Cache entries that all ranks of a job make together, such as a trained teacher."""

from collections.abc import Callable

from lp_bench.storage.cache import Entry, cached
from lp_bench.team import Team


def cached_by_team(team: Team, kind: str, key: str, make: Callable[[], Entry]) -> Entry:
    """Like `cached`, for a `make` that needs every rank. Only rank 0 uses its cache.

    Rank 0 first tells the others whether to help with `make`, and then gives them the entry.
    """
    if not team.leads:
        needs_help = team.broadcast()
        if needs_help:
            make()
        return team.broadcast()

    needs_help = False

    def make_together() -> Entry:
        nonlocal needs_help
        needs_help = True
        team.broadcast(needs_help)
        return make()

    entry = cached(kind, key, make_together)
    if not needs_help:
        team.broadcast(needs_help)
    return team.broadcast(entry)
