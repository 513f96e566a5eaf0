"""What the wavelet transforms of every dimension share."""
