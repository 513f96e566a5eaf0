title: USPS, best recipe, with augmentation
dataset: {name: usps}
augment: {copies: 5, shift: 0.32, thickness: 0.2}
transform: {boundary: zero, sigma_phi: 0.5}
normalize: sqrt
components: 256
model: {kind: kernel_ridge, gamma: 0.25, alpha: 0.001}
split: {search_rows: 7291}
search: {transform.J: [2, 3], preprocess.deskew: [false, true]}
published:
  - {label: paper, values: 2.64}
  - {label: humans, values: 2.37}
