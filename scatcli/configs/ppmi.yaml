# Restricted data. Put your download's tables in place with `scat fetch ppmi --from FOLDER`.
title: "PPMI: age from cortical thickness, on your own download"
dataset: {name: ppmi, measures: [thickness]}
split: {train_size: 0.8, repeats: 10}
model: {kind: svm}
search: {transform.wavelet: [diffusion, hann_warped, monic]}
