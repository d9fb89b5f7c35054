"""The built-in embedding models."""
