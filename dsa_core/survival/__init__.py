"""The dynamic survival network: its inputs, targets, training and files."""
