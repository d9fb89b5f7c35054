"""The built-in translation models."""
