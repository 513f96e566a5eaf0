"""The fitted steps between coefficients and a prediction."""
