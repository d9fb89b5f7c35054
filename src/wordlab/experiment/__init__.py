"""A run's life: its config, training, scoring and folder."""
