"""The errors that are shown to people."""

from learners.messages import Message, verbatim


class WardrankError(ValueError):
    """Something that the user can put right. The message names the cause."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message = message


class CommandError(WardrankError):
    """One that only a command or a Python call can meet, and so is in English alone."""

    def __init__(self, text: str) -> None:
        super().__init__(verbatim(text))
