# @package _global_
defaults:
  - optuna@sweep
  - override /model: birnn

sweep:
  space:
    optimizer.lr: tag(log, interval(0.001, 0.02))
    model.dropout: interval(0.1, 0.6)
    model.hidden: choice(64, 128, 256)
    model.layers: choice(1, 2)
