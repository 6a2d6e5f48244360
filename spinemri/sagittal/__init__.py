"""Named vertebrae, discs and findings from a sagittal stack."""
