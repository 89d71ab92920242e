"""What every method returns: draws, Gaussians, predictives, probes and Monte Carlo errors."""
