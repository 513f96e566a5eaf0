title: "ABIDE: age from every FreeSurfer measure"
dataset: {name: abide, measures: [thickness, area, volume, aseg]}
split: {train_size: 0.8, repeats: 10}
