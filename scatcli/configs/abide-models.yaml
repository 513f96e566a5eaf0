title: "ABIDE: age from cortical thickness, by model"
dataset: {name: abide}
split: {train_size: 0.8, repeats: 10}
search: {transform.components: [10, 20, 40]}
sweep:
  - {transform.kind: none, model.kind: [ridge, svm, vnn]}
  - {transform.kind: pca, model.kind: svm}
  - transform.kind: covariance
    transform.wavelet: [diffusion, hann, hann_warped, monic]
    model.kind: [ridge, svm]
