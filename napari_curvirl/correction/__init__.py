"""The tools with which a person corrects a mask. Each reads a workspace and makes a proposal."""
