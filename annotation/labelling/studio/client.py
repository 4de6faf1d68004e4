"""Calls to Label Studio, as its owner or as a nurse.

Not through its SDK, whose import costs a process over a second and 150 MB.
"""

import secrets
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx

VERSION = "1.23.2"
"""The screen's scripts and styles are written for this one."""
SIGN_UP_TRIES = 20


class StudioDown(Exception):
    """Label Studio did not answer, or failed. The message never holds its reply."""


class SeatLost(Exception):
    """Label Studio no longer knows this nurse's account."""


class Studio:
    def __init__(self, url: str, token: str) -> None:
        # One client serves every nurse, so it must remember nobody's cookie. Nor may it follow
        # the environment's proxy settings with a token.
        self._http = httpx.Client(
            base_url=url,
            timeout=15,
            trust_env=False,
            # The system's authorities, among which a hospital has its own.
            verify=ssl.create_default_context(),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )
        self._owner = {"Authorization": f"Token {token}"}
        self._invitation = threading.Lock()

    def close(self) -> None:
        self._http.close()

    def is_up(self) -> bool:
        try:
            reply = self._http.get("/api/current-user/whoami", headers=self._owner, timeout=2)
        except httpx.HTTPError:
            return False
        return reply.is_success

    def fault(self) -> str | None:
        """What keeps it from being used, and what to do."""
        try:
            reply = self._http.get("/api/current-user/whoami", headers=self._owner, timeout=2)
            if reply.status_code in (401, 403):
                return (
                    "It refuses WARDRANK_STUDIO_TOKEN. That must be its owner's legacy token, and "
                    "legacy tokens must be enabled."
                )
            reply.raise_for_status()
            release = self._http.get("/api/version/").json()["release"]
        except httpx.TransportError as error:
            return f"It does not answer ({error}). Start it, or correct WARDRANK_STUDIO_URL."
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            return "It does not answer as Label Studio does. Check WARDRANK_STUDIO_URL and its log."
        return None if release == VERSION else f"It is version {release}. Install {VERSION}."

    def lets_anyone_sign_up(self) -> bool:
        """Asked with an empty form, which makes no account."""
        with _failures():
            return self._sign_up(None, {}).is_success

    def create_account(self, name: str) -> str:
        """Sign a new account up, and return its session cookie. Its password is not kept."""
        form = {
            "email": f"{name}@wardrank.invalid",
            "password": secrets.token_urlsafe(24),
            "how_find_us": "",
        }
        with self._invitation, _failures():
            # There is one invitation at a time, which whoever has used it replaces. So a refusal
            # means that another web process has just finished, and the next try can succeed.
            for _ in range(SIGN_UP_TRIES):
                invitation = self._http.get("/api/invite", headers=self._owner).raise_for_status()
                reply = self._sign_up(invitation.json()["token"], form)
                if reply.status_code != 403:
                    break
            self._http.post("/api/invite/reset-token", headers=self._owner).raise_for_status()
        if not reply.is_redirect:
            raise StudioDown(f"Signing up was answered with {reply.status_code}")
        return reply.cookies["sessionid"]

    def _sign_up(self, invitation: str | None, form: Mapping[str, str]) -> httpx.Response:
        page = self._http.get("/user/signup/").raise_for_status()
        csrf = page.cookies["csrftoken"]
        return self._http.post(
            "/user/signup/",
            params={"token": invitation} if invitation else None,
            # Over HTTPS, Django also wants to know where the form was.
            headers={"Cookie": f"csrftoken={csrf}", "Referer": str(page.url)},
            data={"csrfmiddlewaretoken": csrf, **form},
        )

    def delete_project(self, project: int, mark: str) -> None:
        """Delete a project if `mark` is its description: a rebuilt Label Studio reuses numbers."""
        path = f"/api/projects/{project}/"
        with _failures():
            reply = self._http.get(path, headers=self._owner)
            if reply.is_success and reply.json()["description"] == mark:
                reply = self._http.delete(path, headers=self._owner, timeout=120)
        if not reply.is_success and reply.status_code != 404:
            raise StudioDown(f"Deleting a project was answered with {reply.status_code}")

    def get(self, cookie: str, path: str) -> httpx.Response:
        """Fetch something as the nurse whose cookie this is."""
        with _failures():
            reply = self._http.get(f"/{path}", headers={"Cookie": f"sessionid={cookie}"})
        if reply.status_code == 401 or "/user/login" in reply.headers.get("Location", ""):
            raise SeatLost
        if not reply.is_success:
            raise StudioDown(f"{path} was answered with {reply.status_code}")
        return reply

    def asset(self, path: str) -> httpx.Response:
        with _failures():
            return self._http.get(f"/{path}")


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        raise StudioDown(type(error).__name__) from None
