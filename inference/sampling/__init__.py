"""The reference: search, chains, regions, tempering, convergence, and the policy that joins them."""
