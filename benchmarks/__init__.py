"""wordlab beside its peers, on the same data."""
