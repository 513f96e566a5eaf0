# Bruna and Mallat, "Classification with Scattering Operators".
title: "Table 1: MNIST by training size, affine models"
dataset: {name: mnist}
split: {repeats: 5}
transform: {wavelet: gabor, orientations: 6, order: 2, oversampling: 1, boundary: zero}
normalize: none
model: {kind: affine, beta: auto}
search: {transform.J: [2, 3, 4]}
sweep:
  - {split.train_size: [300, 1000, 2000, 5000]}
  - {split.train_size: [10000, 20000, 40000, 60000], split.repeats: 1}
published:
  - label: paper
    by: split.train_size
    values: {300: 5.93, 1000: 2.38, 2000: 1.76, 5000: 1.27, 10000: 1.2, 20000: 0.9, 40000: 0.86, 60000: 0.74}
  - label: paper's dimension
    metric: mean_dimension
    by: split.train_size
    values: {300: 25, 1000: 75, 2000: 130, 5000: 85, 10000: 100, 20000: 130, 40000: 100, 60000: 100}
