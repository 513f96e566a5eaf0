# Not run on the real data. Put your download in place with `scat fetch realdisp --from FOLDER`.
title: "REALDISP: activities of people who were not trained on, on your own download"
dataset: {name: realdisp}
split: {by: folds}
