# Any argument of torch.optim.Adagrad may be set under `optimizer`.
name: adagrad
