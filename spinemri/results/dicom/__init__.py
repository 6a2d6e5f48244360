"""A Result as DICOM Segmentation objects and a TID 1500 measurement report."""
