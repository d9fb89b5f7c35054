# @package _global_
# The pointer sentinel of Merity et al. (2016). Unlike there, the weights are tied, plain dropout stands in
# for zoneout and variational dropout, a step trains 100 tokens of each stream instead of one, and the
# rate and the clipping are those of wikitext2_lstm_650.
defaults:
  - override /model: pointer_sentinel
  - override /data: wikitext2
  - override /optimizer: sgd
  - override /schedule: plateau

model: {dim: 650, hidden: 650, layers: 2, tied: true, dropout: 0.5, window: 100, bptt: 100}
data: {batch_size: 32}
optimizer: {lr: 20}
schedule: {factor: 0.5, patience: 0}
trainer: {max_epochs: 64, gradient_clip_val: 0.25}
patience: 3
