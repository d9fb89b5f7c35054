# @package _global_
# AWD-LSTM (Merity et al., 2017). Unlike there, chunks keep one length and shift their cuts each epoch,
# and no fine-tuning run follows. To score it with the cache:
#   wordlab evaluate RUN model.cache=3785 model.cache_weight=0.128 model.cache_sharpness=0.662
defaults:
  - override /model: awd_lstm
  - override /data: wikitext2
  - override /optimizer: sgd
  - override /schedule: constant

model:
  dim: 400
  hidden: 1150
  layers: 3
  bptt: 70
  word_dropout: 0.1
  input_dropout: 0.65
  hidden_dropout: 0.2
  output_dropout: 0.4
  weight_drop: 0.5
  activation_penalty: 2
  slowness_penalty: 1
  averaging_patience: 5
data: {batch_size: 80}
optimizer: {lr: 30, weight_decay: 1.2e-6}
schedule: {warmup: 0}
trainer: {max_epochs: 750, gradient_clip_val: 0.25}
patience: null
