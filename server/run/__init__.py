"""Starting a server, keeping it going and checking it."""
