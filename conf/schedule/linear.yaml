# A straight fall to zero, after rising over the first `schedule.warmup` share of the steps.
name: linear
