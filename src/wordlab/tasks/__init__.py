"""One package for each task: its models' interface, its LightningModule and its predictor."""
