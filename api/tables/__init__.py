"""Reading users' data, from a file or a frame to the inputs of a net."""
