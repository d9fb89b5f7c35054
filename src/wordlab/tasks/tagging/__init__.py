"""The tagging task."""
