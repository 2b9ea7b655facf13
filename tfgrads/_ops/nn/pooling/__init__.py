"""Max and average pooling, and grayscale dilation."""
