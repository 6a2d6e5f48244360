"""A Study to a Result: which series to use, and the methods in order."""
