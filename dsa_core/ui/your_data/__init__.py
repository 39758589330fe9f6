"""The Your data page: import an export, check it against a model, and train."""
