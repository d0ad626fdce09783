"""Starting a run of stories."""
