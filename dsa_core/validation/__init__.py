"""Does a model work here? Its accuracy on one cohort, its recalibration, and the dossier."""
