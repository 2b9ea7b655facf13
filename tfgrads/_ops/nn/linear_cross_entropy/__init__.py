"""Cross-entropy of a linear layer's logits, which are made a block at a time and never stored."""
