"""The built-in language modeling models."""
