# @package _global_
defaults:
  - optuna@sweep
  - override /model: seq2seq

sweep:
  space:
    optimizer.lr: tag(log, interval(0.001, 0.008))
    model.dropout: interval(0.05, 0.4)
    model.word_dropout: interval(0, 0.2)
