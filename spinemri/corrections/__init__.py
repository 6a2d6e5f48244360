"""What a reader changes in a result, and how its numbers follow. No Slicer, no Qt."""
