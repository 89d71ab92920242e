"""The report's figures, each drawn from a run or its summary alone."""
