"""Results as MRML nodes. It needs Slicer or the slicer-core package, but no Qt."""
