defaults:
  - corpus

train: hf:Salesforce/wikitext:wikitext-2-v1@train
valid: hf:Salesforce/wikitext:wikitext-2-v1@validation
test: hf:Salesforce/wikitext:wikitext-2-v1@test
tokenizer: whitespace
min_count: 1
