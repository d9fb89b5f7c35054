"""Word vectors without torch: query, score, read and write."""

from wordlab.vectors.senses import SenseVectors
from wordlab.vectors.subwords import SubwordVectors
from wordlab.vectors.vectors import Vectors

__all__ = ["SenseVectors", "SubwordVectors", "Vectors"]
