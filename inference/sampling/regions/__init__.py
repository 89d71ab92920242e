"""Separate regions of the posterior, each sampled by itself and weighed by bridge sampling."""
