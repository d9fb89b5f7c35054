# Multiplies the rate by `schedule.factor` after more than `schedule.patience` epochs with no gain.
name: plateau
