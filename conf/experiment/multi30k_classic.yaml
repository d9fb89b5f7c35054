# @package _global_
# The classic encoder and decoder: all that the decoder knows of the source is the encoder's last state.
defaults:
  - override /data: multi30k
  - override /model: seq2seq

model:
  attention: none
  bidirectional: false
  reverse_source: true
  residual: false
