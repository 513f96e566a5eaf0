# The candidates were fixed on other splits, with seeds from 100.
title: IXI, best recipe
dataset: {name: ixi}
split: {train_size: 0.8, repeats: 10}
average: 3
search:
  - {transform.kind: covariance, transform.J: 6, transform.operator: inverted, model.kind: [svm, kernel_ridge]}
  - {transform.kind: none, model.kind: svm}
