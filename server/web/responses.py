"""What the routes of forms and downloads share."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Response, flash, g, redirect, send_file, url_for
from flask.typing import ResponseReturnValue

from annotation.db import audit
from annotation.exports.tables import export_table
from annotation.labelling.disagreements import fix_answers
from server.web.services import reading, writing

FORMATS = {"xlsx": "Excel", "csv": "CSV", "jsonl": "JSON Lines", "parquet": "Parquet"}


def done(message: str, endpoint: str, **values: Any) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(endpoint, **values))


def attachment(data: bytes, name: str) -> Response:
    return send_file(io.BytesIO(data), as_attachment=True, download_name=name)


def exported_table(table: str, extension: str, *, real_ids: bool) -> Response:
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"{g.member.study.name}-{table}.{extension}"
        with reading() as (session, study):
            export_table(session, study, table, path, real_ids=real_ids)
        with writing() as (session, study):
            if table in ("phrases", "labels"):
                fix_answers(session, study)
            detail = f"{path.name}, with {'real ids' if real_ids else 'pseudonyms'}"
            audit.record(session, study.id, g.member.name, audit.EXPORTED, detail)
        # The file is opened here, so it can be sent after its folder is gone.
        return send_file(path, as_attachment=True, conditional=False)
