"""What is shown of a PyMC model: its wording, terminal output, figures and page."""
