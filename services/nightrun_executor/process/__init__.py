"""Starting, following and ending a try's processes."""
