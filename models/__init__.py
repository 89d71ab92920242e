"""What is assumed: the network, its hyperpriors, the PyMC models and their kernels."""
