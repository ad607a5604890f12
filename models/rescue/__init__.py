"""Fire brigades with a policy of your own."""
