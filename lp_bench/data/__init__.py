"""Dataset sources, and the splits that turn a dataset into stages."""
