"""The methods that `check` and `fit` offer, a file for each. `names.py` lists them."""
