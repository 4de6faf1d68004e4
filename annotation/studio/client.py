"""Calls to Label Studio, as its owner or as a nurse."""

import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError


class StudioDown(Exception):
    """Label Studio did not answer, or failed. The message never holds its reply."""


class SeatLost(Exception):
    """Label Studio no longer knows this nurse's account."""


class Studio:
    def __init__(self, url: str, token: str) -> None:
        # One client serves every nurse, so it must remember nobody's cookie. Nor may it follow
        # the environment's proxy settings with patient text.
        self._http = httpx.Client(
            base_url=url,
            timeout=15,
            trust_env=False,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )
        self._owner = {"Authorization": f"Token {token}"}
        self._sdk = LabelStudio(  # type: ignore[no-untyped-call]
            base_url=url, api_key=token, httpx_client=self._http, timeout=15
        )
        self._invitation = threading.Lock()

    def close(self) -> None:
        self._http.close()

    def is_up(self) -> bool:
        try:
            reply = self._http.get("/api/current-user/whoami", headers=self._owner, timeout=2)
        except httpx.HTTPError:
            return False
        return reply.is_success

    def create_account(self, name: str) -> str:
        """Sign a new account up, and return its session cookie. Its password is not kept."""
        with self._invitation, _failures():
            invitation = self._sdk.organizations.reset_token().token
            form = self._http.get("/user/signup/").raise_for_status()
            csrf = form.cookies["csrftoken"]
            reply = self._http.post(
                "/user/signup/",
                params={"token": invitation},
                headers={"Cookie": f"csrftoken={csrf}"},
                data={
                    "csrfmiddlewaretoken": csrf,
                    "email": f"{name}@wardrank.invalid",
                    "password": secrets.token_urlsafe(24),
                    "how_find_us": "",
                },
            )
            self._sdk.organizations.reset_token()
        if not reply.is_redirect:
            raise StudioDown(f"Signing up was answered with {reply.status_code}")
        return reply.cookies["sessionid"]

    def create_project(self, config: str) -> int:
        with _failures():
            project = self._sdk.projects.create(
                title="Wardrank",
                label_config=config,
                sampling="Sequential sampling",
                show_collab_predictions=False,
                enable_empty_annotation=False,
                skip_queue="IGNORE_SKIPPED",
            )
        assert project.id is not None
        return int(project.id)

    def create_task(self, cookie: str, project: int, data: Mapping[str, str]) -> int:
        # As the nurse: in a Label Studio that was rebuilt, the same number is another's project.
        reply = self.send(cookie, "POST", "api/tasks/", body={"project": project, "data": data})
        if not reply.is_success:
            raise StudioDown(f"Creating a task was answered with {reply.status_code}")
        return int(reply.json()["id"])

    def send(
        self,
        cookie: str,
        method: str,
        path: str,
        query: Mapping[str, str | int] | None = None,
        body: Any = None,
    ) -> httpx.Response:
        """Make a request as the nurse whose cookie this is."""
        with _failures():
            reply = self._http.request(
                method,
                f"/{path}",
                params=query,
                json=body,
                headers={"Cookie": f"sessionid={cookie}"},
            )
        if reply.status_code == 401 or "/user/login" in reply.headers.get("Location", ""):
            raise SeatLost
        if reply.is_server_error:
            raise StudioDown(f"{method} {path} was answered with {reply.status_code}")
        return reply

    def asset(self, path: str) -> httpx.Response:
        with _failures():
            return self._http.get(f"/{path}")


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, ApiError) as error:
        raise StudioDown(type(error).__name__) from None
