"""What a run found, as immutable records in the user's units. `summary.json` is these, written out."""
