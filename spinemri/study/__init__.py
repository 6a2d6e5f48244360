"""Files to a Study: series, the true pose of each slice, plane and contrast."""
