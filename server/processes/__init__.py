"""The processes that `serve`, `worker` and `studio` start and keep alive."""

TOKEN_VARIABLE = "WARDRANK_STUDIO_TOKEN"
"""Hands Label Studio its owner's token, which other users could read from a command line."""
