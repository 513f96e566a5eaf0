# Fixed on 20,000 images held out of the official training part.
title: MNIST by training size, best recipe, with augmentation
dataset: {name: mnist}
split: {repeats: 3}
preprocess: {deskew: true}
augment: {copies: 15, thickness: 0.3, max_rows: 24000}
transform: {J: 3, boundary: zero, sigma_phi: 0.5}
normalize: sqrt
components: 256
model: {kind: kernel_ridge, gamma: 0.25, alpha: 0.001}
sweep:
  - {split.train_size: [300, 1000, 2000]}
  - {split.train_size: 5000, split.repeats: 1, augment.max_rows: 60000}
  - {split.train_size: [10000, 20000, 40000], split.repeats: 1, augment.max_rows: 120000}
  - {split.train_size: 60000, split.repeats: 1, augment.max_rows: 180000}
published:
  - label: paper
    by: split.train_size
    values: {300: 5.93, 1000: 2.38, 2000: 1.76, 5000: 1.27, 10000: 1.2, 20000: 0.9, 40000: 0.86, 60000: 0.74}
