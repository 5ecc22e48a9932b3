"""A user's own graph, from a file or a Python object.

`edges.load` is the entry. `formats` turns any input into a table of links, `roles` says what its
columns mean, and `matching` attaches node features. Whatever has two readings raises a `Question`.
"""
