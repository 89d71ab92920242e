"""The PyMC side: our nets as PyMC models and parts, and a user's model as the samplers see it."""
