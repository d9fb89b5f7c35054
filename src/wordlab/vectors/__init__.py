"""Word vectors without torch: query, score, read and write."""

from wordlab.vectors.vectors import Vectors

__all__ = ["Vectors"]
