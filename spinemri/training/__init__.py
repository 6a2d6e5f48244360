"""Data sets, augmentation, the training loop and its recipes. Needs the `train` extra."""
