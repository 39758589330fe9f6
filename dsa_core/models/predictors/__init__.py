"""One module for each kind of `Predictor`."""
