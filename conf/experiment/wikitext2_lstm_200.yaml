# @package _global_
# The small tied LSTM of PyTorch's word language model example. Unlike there, it stops when it stops gaining.
defaults:
  - override /model: rnn_lm
  - override /data: wikitext2
  - override /optimizer: sgd
  - override /schedule: plateau

model: {dim: 200, hidden: 200, layers: 2, tied: true, dropout: 0.2, bptt: 35}
data: {batch_size: 20}
optimizer: {lr: 20}
schedule: {factor: 0.25, patience: 0}
trainer: {max_epochs: 40, gradient_clip_val: 0.25}
patience: 5
