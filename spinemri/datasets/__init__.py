"""Labelled MRI listed in a manifest, for training and evaluation."""
