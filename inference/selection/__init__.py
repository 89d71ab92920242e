"""Choosing between models: rankings, cross-validation and description length."""
