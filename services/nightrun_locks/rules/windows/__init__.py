"""When the windows in use are open."""
