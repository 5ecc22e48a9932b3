"""Fitting, selecting and evaluating models."""
