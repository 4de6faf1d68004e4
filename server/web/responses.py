"""What the routes of forms and downloads share."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Response, flash, g, redirect, send_file, url_for
from flask.typing import ResponseReturnValue

from annotation.exports.tables import export_table
from server.web.services import services

FORMATS = {
    "xlsx": "Excel",
    "csv": "CSV",
    "jsonl": "JSON Lines",
    "parquet": "Parquet",
    "json": "Label Studio JSON, for answers",
}


def done(message: str, endpoint: str, **values: Any) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(endpoint, **values))


def attachment(data: bytes, name: str) -> Response:
    return send_file(io.BytesIO(data), as_attachment=True, download_name=name)


def exported_table(table: str, extension: str, *, real_ids: bool) -> Response:
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"{g.member.study.name}-{table}.{extension}"
        database, lead = services().database, g.member
        export_table(database, lead.study_id, table, path, lead.name, real_ids=real_ids)
        # The file is opened here, so it can be sent after its folder is gone.
        return send_file(path, as_attachment=True, conditional=False)
