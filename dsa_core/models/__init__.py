"""Models: their cards, inputs, predictors, fitting and files."""
