"""MacKay's, Wolpert's, the repairs, ADVI and a user's own; with the curvature and optimisers that they share."""
