# Bruna and Mallat, "Classification with Scattering Operators".
title: "Table 3: CUReT, affine models"
dataset: {name: curet}
split: {train_per_class: 46, repeats: 10}
preprocess: {standardize: true}
transform: {wavelet: gabor, orientations: 6, order: 2, oversampling: 1, boundary: reflect, pooling: grid}
normalize: none
model: {kind: affine, beta: auto}
search: {transform.J: [5, 6, 7]}
published:
  - {label: paper, values: 0.29}
  - {label: textons, values: 5.35}
  - {label: MRFs, values: 2.57}
