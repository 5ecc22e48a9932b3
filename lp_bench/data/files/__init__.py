"""A user's own graph: tables of edges and of node features."""
