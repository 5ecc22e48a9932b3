"""How alike two nodes are, without training."""
