"""Densities between the prior and the posterior, and the runs that travel them."""
