"""Verdicts and their causes: the error budget, Wolpert's conditions, sensitivity, signs and calibration."""
