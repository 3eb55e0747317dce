"""Training: the U-Nets from labels, then the policy from rewards."""
