# @package _global_
defaults:
  - optuna@sweep
  - override /model: rnn_lm

sweep:
  space:
    optimizer.lr: tag(log, interval(0.001, 0.01))
    optimizer.weight_decay: tag(log, interval(0.01, 0.5))
    model.dropout: interval(0, 0.5)
    model.layers: choice(1, 2)
