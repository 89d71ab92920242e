"""What goes into a paper: tables, a methods paragraph with its references, and the net as code."""
