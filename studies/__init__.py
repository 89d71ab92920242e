"""One script for each study. Its docstring is its title, and `run` returns its `Findings`."""
