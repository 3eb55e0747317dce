"""Images, masks and datasets on disk."""
