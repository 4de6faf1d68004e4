"""Label Studio: its client, each nurse's seat in it, and what its screen shows and sends."""

STAND_IN_ORIGIN = "http://wardrank.invalid"
"""The address that Label Studio believes it has. The gateway puts the browser's in its place."""
