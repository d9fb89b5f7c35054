"""Data modules: files or Hub datasets in, batches out."""
