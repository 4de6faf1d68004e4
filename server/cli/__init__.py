"""The `wardrank` command. Commands import what they need when they run, so that help is quick."""

import os
from functools import partial

import click

from learners.errors import EncoderMissing, WardrankError
from server.cli import (
    agreement,
    backups,
    findings,
    forget,
    guesses,
    icd,
    import_export,
    import_studio,
    rank,
    serve,
    studies,
)

import_export.import_.add_command(import_studio.studio)


class Wardrank(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        # Whatever a command writes may hold patient text.
        ctx.call_on_close(partial(os.umask, os.umask(0o077)))
        try:
            return super().invoke(ctx)
        except EncoderMissing as error:
            hint = "Give its folder, or its hub id to download it, with --encoder."
            raise click.ClickException(f"{error}\n{hint}") from error
        except WardrankError as error:
            raise click.ClickException(str(error)) from error
        except UnicodeError as error:
            raise click.ClickException("Some of what was typed is not valid UTF-8.") from error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from error


@click.group(
    cls=Wardrank,
    commands=[
        serve.demo,
        serve.serve,
        serve.worker,
        serve.studio,
        serve.doctor,
        studies.study,
        studies.user,
        import_export.import_,
        import_export.export,
        agreement.agreement,
        findings.findings,
        rank.split,
        rank.doubtful,
        rank.rank,
        icd.icd,
        guesses.hidden,
        forget.forget,
        backups.backup,
        backups.restore,
    ],
)
@click.version_option(package_name="wardrank")
def main() -> None:
    """Label nursing notes blind, measure agreement, and train rankers.

    Studies are kept in the folder that WARDRANK_HOME names, by default your data folder.
    """
