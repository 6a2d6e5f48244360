"""Network architectures, the runner and the shipped models."""
