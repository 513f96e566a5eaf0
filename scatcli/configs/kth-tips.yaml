# Fixed on seeds 100 to 109.
title: KTH-TIPS textures by images per class
dataset: {name: kth-tips}
split: {repeats: 10}
preprocess: {standardize: true}
transform: {J: 5, pooling: global, min_order: 1, equal_scales: true}
normalize: sqrt
model: {kind: affine, beta: 0}
sweep: {split.train_per_class: [5, 20, 40]}
