"""How the learning rate changes during training."""

import math
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

SCHEDULES = ("constant", "one_cycle")
_WARM_UP_SHARE = 0.1


def with_one_cycle(optimizer: Optimizer, steps: float) -> dict[str, Any]:
    """What `configure_optimizers` returns for a rate that rises and falls once in `steps` steps.

    It rises in a line over the first tenth of them, and then falls to zero as a cosine.
    """

    def share_of_peak(step: int) -> float:
        done = min((step + 0.5) / max(steps, 1), 1)
        if done < _WARM_UP_SHARE:
            return done / _WARM_UP_SHARE
        return (1 + math.cos(math.pi * (done - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE))) / 2

    schedule = LambdaLR(optimizer, share_of_peak)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
