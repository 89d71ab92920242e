"""Whether the model suits the data, from how it predicts each row with that row left out."""
