# Any argument of torch.optim.AdamW may be set under `optimizer`.
name: adamw
