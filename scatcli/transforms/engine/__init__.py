"""What the wavelet transforms of every dimension share. docs/engine.md is the guide.

`planning` fits `filters` to a sample's size, as banded `operators`. `cascade` says in which order to
apply them, to one of two backends. `torch_backend` applies them at once. `recorder` writes them down
as a program, which `linking` fits to a size and `kernel` runs.
"""
