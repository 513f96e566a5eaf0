# Fixed on seeds 100 to 109.
title: KTH-TIPS, best recipe, with multi-scale copies
dataset: {name: kth-tips}
split: {repeats: 10}
augment: {scales: [0.84, 0.71, 0.59]}
transform: {J: 5, oversampling: 1, equal_scales: true, rotation_invariant: true}
normalize: sqrt
model: {kind: affine, beta: 0}
sweep: {split.train_per_class: [5, 20, 40]}
published:
  - {label: ScatNet, by: split.train_per_class, values: {5: 22.0, 20: 2.7, 40: 0.7}}
