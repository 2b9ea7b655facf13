"""What the op families share. It imports nothing of theirs."""
