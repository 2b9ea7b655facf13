"""Non-maximum suppression: choosing the best of the boxes that overlap."""
