"""The background jobs, on Huey."""

from huey import SqliteHuey

from annotation.database import Database
from annotation.runs import studies_behind
from server.home import Home


class Jobs:
    def __init__(self, home: Home, database: Database) -> None:
        self.huey = SqliteHuey("wardrank", filename=str(home.jobs), results=False)
        self._database = database
        self._retrain = self.huey.task(name="retrain")(self._run_retrain)

    def queue_due(self) -> None:
        """Queue training for each study whose answers or phrases have changed.

        The database says what is due, so nothing is missed when a job or a process is lost.
        """
        queued = {task.args[0] for task in self.huey.pending()}
        with self._database.read() as session:
            due = studies_behind(session, "ranker")
        for study_id in due:
            if study_id not in queued:
                self._retrain(study_id)

    def _run_retrain(self, study_id: int) -> None:
        # Only the worker needs the learners in memory.
        from annotation.training import retrain

        retrain(self._database, study_id)
