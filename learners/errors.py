"""The one kind of error that is shown to people."""


class WardrankError(ValueError):
    """Something that the user can put right. The message names the cause."""
