"""The commands, a file for each, and the public functions that start them."""
