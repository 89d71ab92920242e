"""A finished run: what it offers, and saving and loading it."""
