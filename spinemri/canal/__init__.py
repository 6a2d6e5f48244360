"""The spinal canal on axial slices: regions, landmarks and measurements."""
