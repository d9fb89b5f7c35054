"""Scores, free of any model or training loop."""
