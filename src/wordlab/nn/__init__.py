"""Layers that the tasks share."""
