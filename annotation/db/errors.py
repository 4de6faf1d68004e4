"""What goes wrong with a transaction."""

from learners.messages import Message


class Busy(Exception):
    """A writer's turn did not come in time. Nothing was changed, and trying again is safe."""

    def __init__(self) -> None:
        self.message = Message(
            "database.busy", "The database is busy, so nothing was changed. Try again in a moment."
        )
        super().__init__(self.message)
