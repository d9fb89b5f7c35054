# @package _global_
# Spends the kernels' speed on quality. Long n-grams teach word forms and leave meaning to the word's own row.
# Wide, thinly sampled windows and a share of the output vector bring in what a word is about.
defaults:
  - override /model: subword

model:
  dim: 256
  window: 8
  negatives: 10
  subsample: 3e-5
  min_ngram: 4
  add_output: 0.1

trainer:
  max_epochs: null  # 10, or more on a corpus of under a million words
