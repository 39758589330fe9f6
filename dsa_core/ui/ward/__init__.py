"""The Ward page: every bed of a unit, in a cohort's replay or a silent trial's present."""
