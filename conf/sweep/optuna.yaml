# A search over the ranges that the command line gives, such as 'optimizer.lr=tag(log,interval(1e-4,1e-2))'.
trials: 20
parallel: null  # trials at a time; default: as many as the joblib launcher runs, or else 1
seed: 0
space: {}
