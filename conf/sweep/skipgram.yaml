# @package _global_
defaults:
  - optuna@sweep
  - override /model: skipgram

sweep:
  space:
    optimizer.lr: tag(log, interval(0.01, 0.08))
    model.window: int(interval(2, 10))
    model.negatives: int(interval(3, 15))
    model.subsample: tag(log, interval(1e-05, 0.001))
