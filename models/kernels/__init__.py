"""The fused numba kernels. `pymc_models.py` holds the readable definition they are tested against."""
