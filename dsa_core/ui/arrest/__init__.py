"""The cardiac arrest form: a patient’s odds, minute by minute."""
