# Any argument of torch.optim.SGD may be set under `optimizer`.
name: sgd
