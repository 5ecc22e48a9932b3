"""Whether a model knows which way a link points. Uniform negatives hardly test that."""

from torch import Tensor

DIRECTION = "direction"


def direction_share(forward: Tensor, backward: Tensor) -> float:
    """The share of one-way links that score above their reverses. A tie counts as half.

    `forward` holds the [P] scores of the links u → v, and `backward` those of the pairs v → u.
    """
    wins = int((forward > backward).sum())
    ties = int((forward == backward).sum())
    return (wins + ties / 2) / len(forward)
