"""What follows an import: its report, how it differs from a model's training, and training jobs."""
