defaults:
  - tagged

train: hf:tomaarsen/conll2003@train
valid: hf:tomaarsen/conll2003@validation
test: hf:tomaarsen/conll2003@test
label: ner_tags
