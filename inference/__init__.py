"""What is computed: the reference, the approximations and the diagnosis."""
