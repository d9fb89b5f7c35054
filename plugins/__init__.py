"""The built-in models: a folder for each task, a file for each model."""
