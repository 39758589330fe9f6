"""The dynamic survival network: its architecture, targets, losses and optimisation."""
