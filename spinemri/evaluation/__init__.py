"""Accuracy on labelled data, through the same code that analyses a study."""
