"""Compiled loops that call the model kernels many times."""
