"""What the routes of forms and downloads share."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Response, flash, g, redirect, send_file, url_for
from flask.typing import ResponseReturnValue

from annotation.exports.tables import export_table
from learners.messages import Message
from server.web.language import say
from server.web.services import services

FORMATS: dict[str, str] = {
    "xlsx": "Excel",
    "csv": "CSV",
    "jsonl": "JSON Lines",
    "parquet": "Parquet",
    "json": Message("format.label_studio", "Label Studio JSON, for answers"),
}


def done(message: str, endpoint: str, **values: Any) -> ResponseReturnValue:
    """Go to a page, and say there what was done: a Message, or text that is translated already."""
    flash(say(message))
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
