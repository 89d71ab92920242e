"""Finding the different ways in which a net can fit the data, and knowing when to stop."""
