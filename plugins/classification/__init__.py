"""The built-in classification models."""
