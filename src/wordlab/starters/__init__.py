"""The files that `wordlab new-plugin` copies, one for each task. Importing one would register it."""
