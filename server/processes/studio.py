"""Label Studio under waitress: `python -m server.processes.studio SOCKET FOLDER`.

It starts from an empty folder every time. That takes no longer than opening an old one, and
leaves no damaged, outdated or half-built folder to deal with.
"""

import importlib.util
import logging
import os
import secrets
import shutil
import socket
import sys
import warnings
from importlib import import_module
from pathlib import Path

import waitress

from server.processes import TOKEN_VARIABLE
from server.processes.supervisor import exit_with_parent

SETTINGS = {
    "DJANGO_SETTINGS_MODULE": "core.settings.label_studio",
    # Nothing leaves the machine.
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "CORS_ALLOW_ALL_ORIGINS": "false",
    "LOCAL_FILES_SERVING_ENABLED": "false",
    "DEBUG": "false",
    # Given git, it takes any repository around it for its own, and its threads race to write
    # version_.py, sometimes into the folder that Wardrank was started in.
    "PATH": os.devnull,
    # The gateway's sign-in is the one that expires.
    "INACTIVITY_SESSION_TIMEOUT_ENABLED": "0",
}


def main(listener: int, folder: Path) -> None:
    token = os.environ[TOKEN_VARIABLE]
    # Its log lines quote rejected tasks and invitation tokens. A failure to start still prints.
    logging.disable()
    warnings.simplefilter("ignore")
    _empty(folder)
    _configure(folder)
    application = import_module("django.core.wsgi").get_wsgi_application()
    # Each password is random and is thrown away, so stretching it would only keep a nurse waiting.
    import_module("django.contrib.auth.hashers").PBKDF2PasswordHasher.iterations = 1
    _create_tables()
    _create_owner(token)
    waitress.serve(application, sockets=[socket.socket(fileno=listener)], threads=8)


def _empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)


def _configure(folder: Path) -> None:
    # It reads hundreds of settings from variables with names as common as DEBUG and HOST, so a
    # variable meant for another program could switch a call-out on or move its database.
    kept = {name: os.environ[name] for name in ("HOME", "TMPDIR") if name in os.environ}
    os.environ.clear()
    os.environ.update(
        kept | SETTINGS, LABEL_STUDIO_BASE_DATA_DIR=str(folder), SECRET_KEY=secrets.token_hex(32)
    )
    package = importlib.util.find_spec("label_studio")
    assert package is not None
    assert package.origin is not None
    sys.path.insert(0, str(Path(package.origin).parent))
    base = vars(import_module("core.settings.base"))
    base["DATABASES_ALL"]["sqlite"]["OPTIONS"] = {
        "timeout": 30,
        "transaction_mode": "IMMEDIATE",
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF",
    }
    # It would hand its jobs to whatever Redis it finds on this machine. With none, it does them.
    base["RQ_QUEUES"] = {}
    # Tables are made straight from the models, which is far quicker than migrating.
    base["MIGRATION_MODULES"] = _NoMigrations()


class _NoMigrations:
    def __contains__(self, app: str) -> bool:
        return True

    def __getitem__(self, app: str) -> None:
        return None


def _create_tables() -> None:
    # Some of its models are defined only once these are imported.
    import_module("core.urls")
    import_module("io_storages.models")
    import_module("django.core.management").call_command("migrate", run_syncdb=True, verbosity=0)


def _create_owner(token: str) -> None:
    owner = import_module("users.models").User.objects.create_user(email="owner@wardrank.invalid")
    import_module("rest_framework.authtoken.models").Token.objects.filter(user=owner).update(
        key=token
    )
    owner.active_organization = import_module(
        "organizations.models"
    ).Organization.create_organization(
        created_by=owner, title="Wardrank", legacy_api_tokens_enabled=True
    )
    owner.save()


if __name__ == "__main__":
    exit_with_parent()
    main(int(sys.argv[1]), Path(sys.argv[2]))
