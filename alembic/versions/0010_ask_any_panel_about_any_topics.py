"""Give a study a panel and a plan, and an answer its topics and its time on the screen."""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

NEW_IDS = {"sqlite_autoincrement": True}
WORD = sa.Enum(native_enum=False, length=20)
ITS_MEMBERS = "member_id IN (SELECT id FROM members WHERE study_id = :study)"
ALL_TOPICS = (
    f"UPDATE answers SET asked = :keys WHERE {ITS_MEMBERS}",
    f"UPDATE seats SET topics = :keys WHERE {ITS_MEMBERS}",
    "UPDATE phrases SET ruled_on = :keys WHERE study_id = :study AND ruling IS NOT NULL",
)


def upgrade() -> None:
    op.add_column("studies", sa.Column("panel", sa.Integer(), server_default="3", nullable=False))
    op.add_column("studies", sa.Column("plan", WORD, server_default="corpus", nullable=False))
    op.add_column("seats", sa.Column("topics", sa.JSON(), server_default="[]", nullable=False))
    op.add_column("answers", sa.Column("asked", sa.JSON()))
    op.add_column("answers", sa.Column("seconds", sa.Double()))
    op.drop_index("ix_phrases_study_id_answer_count_opened_at")
    with op.batch_alter_table("phrases", table_kwargs=NEW_IDS) as table:
        table.add_column(sa.Column("plan", WORD))
        table.add_column(sa.Column("ruled_on", sa.JSON()))
        table.drop_constraint(op.f("ck_phrases_places"))
        table.create_check_constraint(op.f("ck_phrases_places"), "answer_count BETWEEN 0 AND 9")
    op.create_index(
        "ix_phrases_answered", "phrases", ["study_id", "answer_count", "split", "opened_at"]
    )
    op.execute("UPDATE phrases SET plan = 'corpus' WHERE answer_count > 0")
    # Until now, topics could not change once there were answers.
    keys = defaultdict(list)
    topics = sa.text('SELECT study_id, "key" FROM topics ORDER BY position')
    for study, key in op.get_bind().execute(topics):
        keys[study].append(key)
    for study, own in keys.items():
        for change in ALL_TOPICS:
            op.execute(sa.text(change).bindparams(sa.bindparam("keys", own, sa.JSON), study=study))
    with op.batch_alter_table("answers", table_kwargs=NEW_IDS) as table:
        table.alter_column("asked", nullable=False)
        table.alter_column("given_at", nullable=True)
