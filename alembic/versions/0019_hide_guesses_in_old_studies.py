"""Have a worker hide the guesses in each study that has text."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

_UPGRADES = """
INSERT INTO removals (study_id, actor, kind, state, places, withdrawn, created_at)
SELECT id, 'upgrade', 'upgrade', 'masking', 0, '[]', :now FROM studies
WHERE EXISTS (SELECT 1 FROM notes WHERE study_id = studies.id)
   OR EXISTS (SELECT 1 FROM phrases WHERE study_id = studies.id)
"""


def upgrade() -> None:
    now = datetime.now(UTC).replace(tzinfo=None)
    op.execute(sa.text(_UPGRADES).bindparams(sa.bindparam("now", now, sa.DateTime())))
