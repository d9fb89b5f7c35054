name: wandb
mode: null  # online, offline or disabled; default: WANDB_MODE, or else offline
project: wordlab
entity: null
group: null  # default in a sweep: the name of its folder
tags: []
