"""The same diagnosis for any hierarchical model that is written in PyMC."""
