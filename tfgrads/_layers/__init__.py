"""The layers for Flax's NNX and Linen, and the arithmetic that they share."""
