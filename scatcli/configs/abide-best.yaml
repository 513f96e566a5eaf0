# The candidates were fixed on other splits, with seeds from 100.
title: ABIDE, best recipe
dataset: {name: abide}
split: {train_size: 0.8, repeats: 10}
model: {kind: svm, log_target: true}
average: 3
search:
  - {transform.kind: covariance, transform.J: 3, transform.order: 1}
  - {transform.kind: covariance, transform.J: 6, transform.operator: inverted}
  - {transform.kind: none}
