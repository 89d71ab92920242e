"""Compiled loops over predictive draws."""
