"""The Result type and its writers."""
