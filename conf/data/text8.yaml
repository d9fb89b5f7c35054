defaults:
  - corpus

train: hf:afmck/text8@train
tokenizer: whitespace
