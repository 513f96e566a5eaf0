title: "ABIDE: age from cortical thickness"
dataset: {name: abide}
split: {train_size: 0.8, repeats: 10}
model: {kind: svm}
search:
  transform.wavelet: [diffusion, hann_warped]
  transform.operator: [normalized, inverted]
  transform.order: [1, 2]
