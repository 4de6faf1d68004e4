"""The data folder and what is in it."""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> "Home":
        return cls.at(Path(os.environ.get("WARDRANK_HOME") or user_data_path("wardrank")))

    @classmethod
    def at(cls, path: Path) -> "Home":
        path = path.expanduser().resolve()
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(path)

    @property
    def database(self) -> Path:
        return self.path / "wardrank.sqlite3"

    @property
    def jobs(self) -> Path:
        return self.path / "jobs.sqlite3"

    @property
    def studio(self) -> Path:
        return self.path / "label-studio"

    @property
    def scratch(self) -> Path:
        """The server's temporary files, which may hold patient text."""
        return self.path / "scratch"

    @property
    def lock(self) -> Path:
        return self.path / "serve.lock"

    def log(self, name: str) -> Path:
        return self.path / f"{name}.log"

    def secret(self, name: str) -> str:
        """40 random hex digits, made on first use."""
        file = self.path / f"{name}.secret"
        if not file.exists():
            draft = file.with_suffix(".draft")
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_hex(20))
            draft.replace(file)
        return file.read_text()
