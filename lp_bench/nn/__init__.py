"""Layers, encoders, decoders and losses as plain torch modules."""
