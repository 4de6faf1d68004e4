"""Fetching a project from a team's own Label Studio, to be imported as labels.

The token goes to the given address alone: no redirect is followed, and no proxy is used. No error
quotes a reply or a library's message, since those may hold the token or a task.
"""

import json
import re
import ssl
from collections.abc import Callable, Collection
from typing import Any

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from annotation.files.formats.source import StudioProject
from annotation.files.label_studio import numbered_user
from learners.errors import CommandError

TASKS_AT_ONCE = 500
_SECONDS = 120
# The community edition ignores `only_annotated`.
_FILTER = {"filter": "filter:tasks:annotations_ids", "operator": "empty", "type": "Number"}
_ANNOTATED = json.dumps({"filters": {"conjunction": "and", "items": [_FILTER | {"value": False}]}})
_NOT_STUDIO = "{url} did not answer as Label Studio does. Check the address."
_REFUSALS = {
    401: "Label Studio does not accept the token. It may have expired, or be of a kind that is "
    "switched off there. Get another under Account & Settings.",
    403: "The token's user may not read project {number}.",
    404: "{url} has no project {number} that the token's user can see.",
}


def fetch_project(
    url: str,
    token: str,
    number: int,
    progress: Callable[[int, int | None], None],
    nurses: Collection[str],
) -> StudioProject:
    """Fetch all of a project's annotated tasks, or raise. The token may be personal or legacy.

    `nurses` are the names that the study has.
    """
    if not re.fullmatch(r"[!-~]+", token):
        raise CommandError("The token has a space or an unusual character. Copy it again.")
    # The system's certificates, which a hospital's own authority is among.
    verify = ssl.create_default_context()
    with httpx.Client(trust_env=False, verify=verify, timeout=_SECONDS) as http:
        try:
            # Without the slash, the SDK would renew a token one folder up from Label Studio.
            studio = LabelStudio(  # type: ignore[no-untyped-call]
                base_url=f"{url}/", api_key=token, httpx_client=http
            )
            project = studio.projects.get(number)
            offered = {
                name: control["labels"]
                for name, control in (project.parsed_label_config or {}).items()
                if control["type"] == "Choices"
            }
            tasks = _tasks(studio, number, progress)
            _name_as_before(studio, tasks, {name.casefold() for name in nurses})
            return StudioProject(number, tasks, offered)
        except CommandError as error:
            cause = str(error)
        except ApiError as error:
            cause = _refusal(error.status_code or 0).format(url=url, number=number)
        except httpx.HTTPError as error:
            cause = _breakdown(url, error)
        except (ValueError, LookupError, TypeError, AttributeError):
            cause = _NOT_STUDIO.format(url=url)
    raise CommandError(f"{cause} Nothing was imported.")


def _tasks(
    studio: LabelStudio, number: int, progress: Callable[[int, int | None], None]
) -> list[dict[str, Any]]:
    """Page by page, since the SDK's own iterator takes a page that is not found for the end."""
    tasks: dict[int, dict[str, Any]] = {}
    page, received, total = 0, 0, 0
    while not page or received < total:
        reply = studio.tasks.list(
            project=number,
            page=(page := page + 1),
            page_size=TASKS_AT_ONCE,
            query=_ANNOTATED,
            resolve_uri=False,
        ).response
        # Later tasks then move to pages that have been read.
        if reply.total < total or (received < reply.total and not reply.tasks):
            raise CommandError("Tasks were deleted while the project was being read.")
        for task in reply.tasks:
            fields = {"id": task.id, "data": task.data, "annotations": task.annotations}
            tasks[task.id] = fields | {"project": number}
        received, total = received + len(reply.tasks), reply.total
        progress(received, total)
    return list(tasks.values())


def _name_as_before(studio: LabelStudio, tasks: list[dict[str, Any]], nurses: set[str]) -> None:
    """Some exports name users by e-mail address. Under her number too, she would count twice."""
    if not any("@" in name for name in nurses):
        return
    known = {
        user.id: {"email": user.email}
        for user in studio.users.list()
        if str(user.email).casefold() in nurses and numbered_user(user.id).casefold() not in nurses
    }
    for annotation in (annotation for task in tasks for annotation in task["annotations"]):
        if isinstance(user := annotation.get("completed_by"), int):
            annotation["completed_by"] = known.get(user, user)


def _refusal(status: int) -> str:
    if 300 <= status < 400:
        return "{url} redirects elsewhere. Give the address at which a browser ends up."
    if status >= 500:
        return f"{{url}} failed, with status {status}."
    return _REFUSALS.get(status, _NOT_STUDIO)


def _breakdown(url: str, error: httpx.HTTPError) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return f"The certificate of {url} is not trusted. Name its authority in SSL_CERT_FILE."
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return f"{url} cannot be reached."
    return f"{url} stopped answering."
