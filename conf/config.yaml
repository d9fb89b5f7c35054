# What no file or override sets comes from the model's defaults, and then from the constructors.
# `wordlab train --cfg job` prints the result.
defaults:
  - _self_
  - data: corpus
  - optimizer: adam
  - schedule: constant
  - trainer: default
  - logger: wandb
  - model: skipgram  # after the groups above, because a model chooses among them
  - base: null  # filled from a saved config.yaml, or from `init_from`
  - experiment: null
  - sweep: null

seed: 0
run_dir: null  # default: a dated folder in outputs/
threads: null  # default: one for each core
checkpoint_minutes: 10
init_from: null  # a run whose model this one starts from
patience: ???  # stop after this many validations with no gain
