# One rate throughout, after rising over the first `schedule.warmup` share of the steps.
name: constant
