"""How much work to hand a device at once."""

import torch

# Several jobs may share a GPU, and each holds its graph and its model besides the chunk.
_SHARE_OF_GPU_MEMORY = 1 / 16
_MOST_ITEMS = 2**28  # Places within a chunk are int32.


def items_at_once(device: torch.device, on_cpu: int, bytes_each: int) -> int:
    """The size of a chunk of items, each of which needs `bytes_each` of working memory.

    A CPU is fastest on chunks that stay in its cache, and gets `on_cpu` items. A GPU pays for each
    operation that it is sent, so it gets as many as fill a sixteenth of its memory, and no fewer.
    That is its whole memory and not the free part, so a seeded result never depends on other jobs.
    """
    if device.type == "cpu":
        return on_cpu
    memory = torch.cuda.get_device_properties(device).total_memory
    fitting = int(_SHARE_OF_GPU_MEMORY * memory / max(bytes_each, 1))
    return max(on_cpu, min(fitting, _MOST_ITEMS))
