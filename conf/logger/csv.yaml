# Only the history that the run folder keeps beside any other logger.
name: csv
