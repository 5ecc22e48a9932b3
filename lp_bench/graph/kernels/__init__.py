"""Fast primitives on plain tensors. None of them knows `Graph`."""
