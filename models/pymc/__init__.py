"""The posterior as PyMC models, and the kernels as an Op for them."""
