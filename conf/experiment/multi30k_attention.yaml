# @package _global_
# German to English with seq2seq's defaults: a bidirectional LSTM encoder and dot attention.
defaults:
  - override /data: multi30k
  - override /model: seq2seq
