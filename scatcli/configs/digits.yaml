title: scikit-learn's 8x8 digits; needs no download
dataset: {name: digits}
split: {train_size: 0.5, repeats: 5}
transform: {J: 2, boundary: zero}
normalize: sqrt
model: {kind: affine}
search: {transform.J: [1, 2]}
