# Any argument of torch.optim.Adam may be set under `optimizer`.
name: adam
