"""Opening text, tokenizers and the vocabulary. Nothing here imports torch."""
