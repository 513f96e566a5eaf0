title: ESC-10 everyday sounds, on its five folds
dataset: {name: esc10}
split: {by: group}
