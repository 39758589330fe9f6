"""The DSA paper's experiments: objectives × seeds on one cohort, and its tables and figures."""
