"""Many studies: finding them, running them, the cohort table, and norms fitted to it."""
