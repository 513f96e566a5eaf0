# The candidates were fixed on other splits, with seeds from 100.
title: "ABIDE: age from cortical thickness"
dataset: {name: abide}
split: {train_size: 0.8, repeats: 10}
model: {kind: kernel_ridge, gamma: [0.15, 0.7], alpha: [0.5, 0.08]}
average: auto
search:
  - {transform.J: 3, transform.order: 1, unskew: true, model.log_target: true}
  - {transform.J: 6, transform.operator: inverted}
  - {model.kind: relevance, transform.kind: none, unskew: true, model.log_target: true}
