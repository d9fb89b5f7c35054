"""Comparisons and reports. They are made from the plain files in run folders, so they need no torch."""
