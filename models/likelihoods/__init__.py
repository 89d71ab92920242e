"""How targets arise from the net's outputs, a file for each way. `base.py` says what each must offer."""
