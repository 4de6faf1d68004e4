"""What goes wrong with a transaction."""


class Busy(Exception):
    """A writer's turn did not come in time. Nothing was changed, and trying again is safe."""

    def __init__(self) -> None:
        super().__init__("The database is busy, so nothing was changed. Try again in a moment.")
