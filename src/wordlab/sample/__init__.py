"""The built-in sample: synthetic, model-written text generated from one table of facts.

It lets every model run offline in seconds and visibly learn. No published figure comes from it.
"""
