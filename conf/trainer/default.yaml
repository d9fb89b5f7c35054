# Any argument of Lightning's Trainer may be set under `trainer`.
accelerator: cpu
devices: 1
deterministic: false
log_every_n_steps: 50
