# @package _global_
defaults:
  - optuna@sweep
  - override /model: mlp

sweep:
  space:
    optimizer.lr: tag(log, interval(0.001, 0.05))
    model.dropout: interval(0, 0.6)
    model.hidden: choice(32, 64, 128)
