"""The recommended model: ridge regression on a fixed text encoder, with a learned span scorer."""
