"""Results as MRML nodes. It needs Slicer or the slicer-core package, but no Qt."""

EDITS_ATTRIBUTE = "SpineMRI.Edits"  # Holds a reader's edits, and marks the text node that is a case's record.
