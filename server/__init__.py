"""The web app, the gateway to Label Studio, background jobs and the command line."""

import gc

# Each of its programs imports this first. At Python's 700, a sixth of their start goes to
# searching the libraries for garbage.
gc.set_threshold(20_000)
