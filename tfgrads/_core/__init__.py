"""The machinery that makes an op of a forward function and a registered gradient."""
