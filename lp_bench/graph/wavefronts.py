"""Which states a message-passing run from each of many sources must compute, and from which others.

Such a run starts from zeros, except at its source. After t rounds, a node further than t from the
source has not heard of it. It then has the state that it has in the *background* run, which has no
source and which all runs share. Of the other states, only those that can still reach a wanted node
in the remaining rounds matter. On a sparse graph this leaves a small share of all states, and the
result is exactly that of the full runs.

The state of a node in run r has the key r * N + node. The background is the last run.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import offsets, spans
from lp_bench.graph.kernels.sparse import Csr, Pattern

_DISTANCES_AT_ONCE = 2**22
_BYTES_PER_DISTANCE = 32
_MESSAGES_PER_STATE = 32  # A state takes about as much memory as this many messages.


class Round(NamedTuple):
    """How R states follow from the Q states of the round before.

    Attributes:
        senders: The [R, Q] pattern of the earlier states of each node and its neighbours.
        own: [R] the place of each node's own earlier state.
        is_source: [R] whether the node is the source of its run.
    """

    senders: Pattern
    own: Tensor
    is_source: Tensor


class Plan(NamedTuple):
    """The runs from some of the sources.

    Attributes:
        starts_at_source: For each state before the first round, whether it is a run's source.
        rounds: The rounds, in order.
        pairs: [B] the places of the pairs that these runs answer.
        answers: [B] the place of each of those pairs among the states of the last round.
    """

    starts_at_source: Tensor
    rounds: list[Round]
    pairs: Tensor
    answers: Tensor


def plans(graph: Graph, pairs: Tensor, rounds: int, most_states: int) -> Iterator[Plan]:
    """Plans for the state of v after `rounds` rounds from u, for each of the [2, P] pairs (u, v).

    The pairs of a source share its run. A plan has about `most_states` at most, besides those of one
    run and of the background.
    """
    matrix = graph.memo("with_loops", lambda: graph.matrix(loops=True, weighted=False))
    sorted_sources, order = pairs[0].long().sort(stable=True)
    sources, run_of_pair, counts = sorted_sources.unique_consecutive(
        return_inverse=True, return_counts=True
    )
    first_pairs = offsets(counts).tolist()
    node_costs = 1 + matrix.pattern.sizes / _MESSAGES_PER_STATE
    cells = items_at_once(graph.device, _DISTANCES_AT_ONCE, _BYTES_PER_DISTANCE)
    block_size = max(cells // graph.num_nodes, 1)
    for first in range(0, len(sources), block_size):
        distances = _distances(matrix, sources[first : first + block_size], rounds)
        run_costs = ((rounds + 1 - distances) * node_costs).sum(1)
        for span in spans(run_costs, most_states):
            own_pairs = slice(first_pairs[first + span.start], first_pairs[first + span.stop])
            runs = run_of_pair[own_pairs] - (first + span.start)
            places = order[own_pairs]
            yield _plan(matrix.pattern, distances[span], runs, pairs[1, places], places, rounds)


def _distances(matrix: Csr, sources: Tensor, rounds: int) -> Tensor:
    """[S, N] distances from the sources along A + I. A distance over `rounds` is `rounds` + 1."""
    reached = torch.zeros(matrix.shape[0], len(sources), device=sources.device)
    reached.scatter_(0, sources[None], 1.0)
    times_reached = reached.clone()
    for _ in range(rounds):
        reached = (matrix @ reached).clamp_(max=1)
        times_reached += reached
    return (rounds + 1 - times_reached).to(torch.int8).T.contiguous()


def _plan(
    pattern: Pattern, distances: Tensor, runs: Tensor, targets: Tensor, pairs: Tensor, rounds: int
) -> Plan:
    """Work back from the [B] `targets` of the [B] `runs` to the states that they depend on."""
    background, num_nodes = distances.shape
    never_reached = distances.new_full((1, num_nodes), rounds + 1)
    distance_of_key = torch.cat([distances, never_reached]).flatten()

    def states_after(done: int, runs: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """The distinct keys of these nodes' states after `done` rounds, and the place of each."""
        keys = runs * num_nodes + nodes
        has_heard = distance_of_key.take(keys) <= done
        keys = torch.where(has_heard, keys, background * num_nodes + nodes.long())
        is_needed = torch.zeros_like(distance_of_key, dtype=torch.bool).index_fill_(0, keys, True)
        distinct = is_needed.nonzero().squeeze(1)
        place_of_key = torch.empty_like(distance_of_key, dtype=torch.int32)
        place_of_key[distinct] = torch.arange(len(distinct), dtype=torch.int32, device=keys.device)
        return distinct, place_of_key.take(keys)

    keys, answers = states_after(rounds, runs, targets)
    planned = []
    for done in reversed(range(rounds)):
        runs = keys // num_nodes
        nodes = keys % num_nodes
        receivers, entries = pattern.entries(nodes)
        sender_runs = torch.cat([runs, runs.index_select(0, receivers)])
        sender_nodes = torch.cat([nodes, pattern.col.index_select(0, entries)])
        earlier_keys, places = states_after(done, sender_runs, sender_nodes)
        own, columns = places.split([len(keys), len(entries)])
        ptr = offsets(pattern.sizes.take(nodes))
        senders = Pattern(ptr, columns, (len(keys), len(earlier_keys)))
        planned.append(Round(senders, own, is_source=distance_of_key.take(keys) == 0))
        keys = earlier_keys
    return Plan(distance_of_key.take(keys) == 0, planned[::-1], pairs, answers)
