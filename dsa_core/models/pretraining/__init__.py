"""One network that has learned many rules, and models that start from it."""
