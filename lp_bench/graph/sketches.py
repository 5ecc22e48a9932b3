"""Sketches of each node's neighbourhoods, from which the overlap of any two can be estimated.

A MinHash estimates the Jaccard index of two sets, and a HyperLogLog the size of one. Both are kept
in a form in which the sketch of a union is the elementwise maximum, so one round of message passing
turns the sketches of the balls of radius r into those of radius r + 1.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.sparse import Pattern

REGISTERS = 256  # Of a HyperLogLog. Its relative error is about 1.04 / √256, or 6.5%.
_HASH_BITS = 32
# The constants of SplitMix64 (Steele, Lea and Flood, 2014), as signed integers.
_INCREMENT = -0x61C8864680B583EB
_MIXING_ROUNDS = ((30, -0x40A7B892E31B1A47), (27, -0x6B2FB644ECCEEE15))


class Sketches(NamedTuple):
    """For each radius from 1 to K, the ball of nodes within that distance of each node.

    Attributes:
        min_hashes: [N, K, permutations] the lowest value of each hash function on a ball, negated.
        sizes: [N, K] the estimated number of nodes in a ball.
    """

    min_hashes: Tensor
    sizes: Tensor


def sketch(graph: Graph, hops: int, permutations: int) -> Sketches:
    """The sketches up to the radius `hops`. They depend on the edges and the nodes' numbers only."""
    pattern = graph.matrix(loops=True, weighted=False).pattern
    hashes = _hashes(graph.num_nodes, permutations + 2, graph.device)
    min_hash = -hashes[:, 2:].float()
    registers = _registers(hashes[:, 0], hashes[:, 1])
    min_hashes = []
    sizes = []
    for _ in range(hops):
        min_hash = _neighbour_maxima(pattern, min_hash)
        registers = _neighbour_maxima(pattern, registers)
        min_hashes.append(min_hash)
        sizes.append(_estimated_sizes(registers))
    return Sketches(torch.stack(min_hashes, dim=1), torch.stack(sizes, dim=1))


def _hashes(num_nodes: int, functions: int, device: torch.device) -> Tensor:
    """[N, functions] whole numbers below 2³² that look random, and are the same on every device."""
    counters = torch.arange(1, num_nodes * functions + 1, device=device)
    state = counters.mul_(_INCREMENT)
    for shift, multiplier in _MIXING_ROUNDS:
        state ^= _shifted_right(state, shift)
        state *= multiplier
    return _shifted_right(state, 64 - _HASH_BITS).view(num_nodes, functions)


def _shifted_right(words: Tensor, bits: int) -> Tensor:
    """A shift that brings in zeros, where torch's repeats the sign."""
    return (words >> bits) & (2 ** (64 - bits) - 1)


def _registers(first_hash: Tensor, second_hash: Tensor) -> Tensor:
    """The [N, REGISTERS] HyperLogLogs of single nodes.

    One hash chooses a register, which gets the place of the other hash's first bit that is set.
    """
    _, bit_lengths = torch.frexp(second_hash.float())
    first_set_bit = (_HASH_BITS + 1 - bit_lengths).clamp(min=1).float()
    registers = first_set_bit.new_zeros(len(first_hash), REGISTERS)
    return registers.scatter_(1, first_hash[:, None] % REGISTERS, first_set_bit[:, None])


def _neighbour_maxima(pattern: Pattern, values: Tensor) -> Tensor:
    """[N, D] -> [N, D] the elementwise maximum over each row's columns."""
    return embedding_bag(pattern.col, values, pattern.ptr, mode="max", include_last_offset=True)


def _estimated_sizes(registers: Tensor) -> Tensor:
    """[N, REGISTERS] -> [N], by Flajolet et al. (2007), with linear counting for small sets."""
    bias_correction = 0.7213 / (1 + 1.079 / REGISTERS)
    harmonic = bias_correction * REGISTERS**2 / torch.exp2(-registers).sum(1)
    empty = REGISTERS - registers.sign().sum(1)
    linear = REGISTERS * (math.log(REGISTERS) - empty.log())
    is_small = (harmonic <= 2.5 * REGISTERS) & (empty > 0)
    return torch.where(is_small, linear, harmonic)


def intersections(sketches: Sketches, pairs: Tensor) -> Tensor:
    """[2, P] pairs -> [P, K, K] estimates of |ball_i(u) ∩ ball_j(v)|.

    Two sets with the Jaccard index J share J / (1 + J) of the sum of their sizes.
    """
    u, v = pairs
    hashes_of_u = sketches.min_hashes.index_select(0, u)[:, :, None]
    hashes_of_v = sketches.min_hashes.index_select(0, v)[:, None]
    share_unequal = (hashes_of_u - hashes_of_v).sign_().abs_().mean(3)
    jaccard = 1 - share_unequal
    total_sizes = sketches.sizes[u][:, :, None] + sketches.sizes[v][:, None]
    return jaccard / (1 + jaccard) * total_sizes


def distance_counts(shared: Tensor, own_sizes: Tensor) -> Tensor:
    """[P, K, K] `intersections` and the [P, K] sizes of u's balls -> [P, K, K + 1] counts.

    Entry (i, j) counts the nodes at the distance i + 1 from u and j + 1 from v. The last column
    counts those that are further than K from v. A pair's own nodes count as being at distance 1
    from themselves. These are A and B in Section 4.1 of Chamberlain et al. (2023).
    """
    within = torch.cat([shared, own_sizes[:, :, None]], dim=2)
    return pad(within, (1, 0, 1, 0)).diff(dim=1).diff(dim=2)
