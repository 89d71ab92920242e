"""The fused numba kernels. `pymc/forms.py` holds the readable definition they are tested against."""
