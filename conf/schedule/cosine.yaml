# Half a cosine down to zero, after rising over the first `schedule.warmup` share of the steps.
name: cosine
