# The candidates were fixed on other splits, with seeds from 100.
title: "ABIDE: age from every FreeSurfer measure"
dataset: {name: abide, measures: [thickness, area, volume, aseg]}
split: {train_size: 0.8, repeats: 10}
unskew: true
model: {log_target: true, gamma: [0.15, 0.4], alpha: [0.5, 0.15, 0.05], kind: kernel_ridge}
average: auto
search:
  - {transform.kind: none, model.kind: relevance}
  - {transform.kind: covariance, transform.J: 3, transform.order: 1, transform.operator: inverted}
