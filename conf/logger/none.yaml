# No history at all. metrics.json is still written.
name: none
