"""What the built-in worlds share: Mesa models and agents whose state lives in arrays."""
