# Bruna and Mallat, "Classification with Scattering Operators".
title: "Table 2: USPS, SVM"
dataset: {name: usps}
transform: {wavelet: gabor, orientations: 6, order: 2, oversampling: 1, boundary: zero}
normalize: none
model: {kind: svm, kernel: polynomial}
search: {transform.J: [2, 3, 4]}
published:
  - {label: paper, values: 2.64}
