"""What each input does to the prediction, in the user's units."""
