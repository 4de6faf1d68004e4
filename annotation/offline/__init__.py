"""The commands on files, which need no study and no server."""
