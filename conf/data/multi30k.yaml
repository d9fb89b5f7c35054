defaults:
  - parallel

train: hf:bentrevett/multi30k@train
valid: hf:bentrevett/multi30k@validation
test: hf:bentrevett/multi30k@test
text: de
label: en
