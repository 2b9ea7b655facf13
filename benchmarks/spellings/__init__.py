"""Each module lists `PAIRS`: our ops beside their obvious spellings in plain JAX."""
