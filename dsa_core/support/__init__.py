"""What every layer stands on: errors, storage, stores, progress and parallel work."""
