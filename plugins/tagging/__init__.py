"""The built-in tagging models."""
