# The official test part shares its speakers with the training part. `--set split.by=group` holds out each speaker.
title: Spoken digits, on the official split
dataset: {name: fsdd}
