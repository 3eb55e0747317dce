"""The ways to pick the next patch."""
