"""The agent: from an image to a probability map, patch by patch."""
