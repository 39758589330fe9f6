"""ICU early warning with dynamic survival models, and cardiac arrest odds by minute."""
