"""The sentence encoder's vectors, so that each phrase is encoded once."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from annotation.tables.base import Base


class Encoding(Base):
    __tablename__ = "encodings"

    phrase_id: Mapped[int] = mapped_column(
        ForeignKey("phrases.id", ondelete="CASCADE"), unique=True
    )
    encoder: Mapped[str]
    """The encoder's fingerprint."""
    digest: Mapped[bytes]
    """Of the text that was encoded, which tells a vector whose phrase has been masked since."""
    vector: Mapped[bytes]
    """Little-endian half-precision numbers."""
