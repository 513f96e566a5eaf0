# Every size has the same test parts. The other rows lose their labels, and still shape the covariance.
title: "ABIDE: age from cortical thickness, by labelled size"
dataset: {name: abide}
split: {test_size: 0.2, repeats: 10}
search: {transform.components: [10, 20, 40]}
sweep:
  - transform.kind: none
    model.kind: [ridge, svm, vnn]
    split.train_size: &sizes [0.05, 0.1, 0.2, 0.4]
  - {transform.kind: pca, model.kind: svm, split.train_size: *sizes}
  - transform.kind: covariance
    transform.wavelet: [diffusion, hann_warped, monic]
    model.kind: ridge
    split.train_size: *sizes
  - {transform.kind: covariance, transform.wavelet: diffusion, model.kind: svm, split.train_size: *sizes}
