"""A private index's read tokens, and the two places where their hashes are kept."""
