# Bruna and Mallat, "Classification with Scattering Operators".
title: "Table 1: MNIST by training size, SVM"
dataset: {name: mnist}
split: {repeats: 5}
transform: {J: 3, wavelet: gabor, orientations: 6, order: 2, oversampling: 1, boundary: zero}  # table1's J
normalize: none
model: {kind: svm, kernel: polynomial}
sweep:
  - {split.train_size: [300, 1000, 2000, 5000]}
  - {split.train_size: [10000, 20000, 40000, 60000], split.repeats: 1}
published:
  - label: paper
    by: split.train_size
    values: {300: 21.5, 1000: 3.06, 2000: 1.87, 5000: 1.54, 10000: 1.15, 20000: 0.92, 40000: 0.85, 60000: 0.7}
