"""`study` and `user`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from annotation.db.actions import COMMAND_LINE
from annotation.kinds import Draw
from learners.errors import CommandError
from learners.languages import LANGUAGES, Language
from server.cli.forget import echo_out_of_reach
from server.cli.session import in_study, opened, opened_study, transaction

if TYPE_CHECKING:
    from annotation.db.tables import Role

_study = click.option("--study", "study_name", required=True, metavar="STUDY")
_password_stdin = click.option(
    "--password-stdin",
    is_flag=True,
    help="Read the password from standard input. Otherwise a random one is printed.",
)

_PANEL = "How many nurses' answers make a phrase complete, from 1 to 9."
_PLAN = "With `ranker` a training phrase gets one answer, and with `corpus` the whole panel's."
_PLANS = click.Choice(["corpus", "ranker"])
_draw = click.option(
    "--draw",
    type=click.Choice(["automatic", "enriched", "uniform"]),
    help="With `enriched`, a topic's likely phrases get into the test set more often. A new study "
    "is `automatic`: enriched if a topic would otherwise get under 30 positive test phrases.",
)


@click.group()
def study() -> None:
    """Create and delete studies, and choose their panel, plan and ranker."""


@study.command("create")
@click.argument("name", metavar="STUDY")
@click.option("--language", type=click.Choice(LANGUAGES), help="Needed, unless --like is given.")
@click.option(
    "--like", metavar="STUDY", help="Take this study's language, topics, guideline, panel and plan."
)
@click.option(
    "--topic",
    "topics",
    multiple=True,
    metavar="KEY[=NAME]",
    help="Repeat for each topic. A key of the library brings its description and words.  "
    "[default: breathing, circulation, pain]",
)
@click.option(
    "--present",
    multiple=True,
    metavar="KEY",
    help="A topic that counts only what the patient has: 'no pain' is not pain. Repeat it for "
    "more. The others count every mention.",
)
@click.option(
    "--guideline",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A text file of instructions for the nurses.",
)
@click.option("--panel", type=int, metavar="N", help=f"{_PANEL}  [default: 3]")
@click.option("--plan", type=_PLANS, help=f"{_PLAN}  [default: corpus]")
@_draw
def create(
    name: str,
    language: Language | None,
    like: str | None,
    topics: tuple[str, ...],
    present: tuple[str, ...],
    guideline: Path | None,
    panel: int | None,
    plan: str | None,
    draw: Draw | None,
) -> None:
    """Create a study."""
    from annotation.db.tables import DEFAULT_PANEL
    from annotation.exports.clone import create_like
    from annotation.files.formats.reading import read_text
    from annotation.study.settings import create_study, find_study, set_draw
    from annotation.study.vocabulary import unready_topics

    if like and (topics or present or guideline):
        raise click.UsageError("--like brings the topics and the guideline. Change them later.")
    if not (like or language):
        raise click.UsageError("Missing option '--language'.")
    text = read_text(guideline) if guideline else ""
    with transaction(writes=True) as session:
        if language and not like:
            size, plan = DEFAULT_PANEL if panel is None else panel, plan or "corpus"
            made = create_study(
                session, name, language, topics, text, present=present, panel=size, plan=plan
            )
        else:
            source = find_study(session, like or "")
            if language not in (None, source.language):
                raise CommandError(f"'{source.name}' is in another language. Leave --language out.")
            made = create_like(session, source, name, panel=panel, plan=plan)
        set_draw(session, made, draw or made.draw, COMMAND_LINE)
        unready = [topic.key for topic in unready_topics(session, made)]
    click.echo(f"Created '{made.name}' with the topics {', '.join(made.topic_keys)}.")
    if made.present_keys:
        click.echo(f"Only what is present counts for {', '.join(made.present_keys)}.")
    if unready:
        click.echo(
            f"Still without a description or words: {', '.join(unready)}. "
            "Topics that are not in the library get them under Guideline and Topic words."
        )


@study.command()
@click.argument("name", metavar="STUDY")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete(name: str, yes: bool) -> None:
    """Delete a study for good, with its notes, answers, models, snapshots and audit trail."""
    from annotation.db.tables import Study
    from annotation.removal.delete_study import delete_study, plan_deletion
    from annotation.removal.job import finish_removal
    from annotation.removal.records import beyond_reach

    with opened_study(name) as (database, found):
        with database.read() as session:
            losses = plan_deletion(session, found)
        click.echo(" ".join(f"{what}: {count:,}." for what, count in losses.counts.items()))
        if losses.accounts:
            click.echo(f"In no other study, so their sign-ins go: {', '.join(losses.accounts)}.")
        echo_out_of_reach(beyond_reach(database), losses.copies)
        if not yes:
            click.confirm(f"Delete '{found.name}' for good?", abort=True)
        with database.write() as session:
            # By now its name may be another study's.
            if (study := session.get(Study, found.id)) is None or study.state == "deleted":
                raise CommandError(f"'{found.name}' has been deleted meanwhile.")
            deletion = delete_study(session, study, COMMAND_LINE)
        finish_removal(database, deletion)
    click.echo(f"'{found.name}' is deleted.")


@study.command()
def deleted() -> None:
    """List the deleted studies: who deleted each, when, and which copies it had."""
    from annotation.removal.delete_study import copies_of, deletions
    from annotation.removal.records import beyond_reach

    with opened() as database, database.read() as session:
        found = deletions(session)
    for deletion in found:
        when = f"{deletion.created_at:%Y-%m-%d %H:%M} UTC"
        click.echo(f"'{deletion.name}' was deleted on {when} by: {deletion.actor}.")
        if not deletion.finished_at:
            click.echo(f"It is still in the database's files. {deletion.failure or ''}".strip())
        echo_out_of_reach(beyond_reach(database), copies_of(deletion))
    if not found:
        click.echo("No study has been deleted.")


@study.command("set")
@click.argument("name", metavar="STUDY")
@click.option("--panel", type=int, metavar="N", help=_PANEL)
@click.option("--plan", type=_PLANS, help=_PLAN)
@_draw
def change(name: str, panel: int | None, plan: str | None, draw: Draw | None) -> None:
    """Change a study's panel, plan or draw, and print what they are."""
    from annotation.study.settings import panel_loss, set_draw, set_panel

    with in_study(name, writes=True) as (session, found):
        size = found.panel if panel is None else panel
        loss = panel_loss(session, found, size)
        said = set_panel(session, found, size, plan or found.plan, COMMAND_LINE)
        drawn = set_draw(session, found, draw or found.draw, COMMAND_LINE)
    click.echo(f"{said} {loss}" if loss else said)
    click.echo(drawn)


@study.command()
@click.argument("name", metavar="STUDY")
@click.option("--approve", multiple=True, metavar="COLUMN", help="Let the values shown leave.")
@click.option("--withhold", multiple=True, metavar="COLUMN", help="Let none of its values leave.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def columns(name: str, approve: tuple[str, ...], withhold: tuple[str, ...], yes: bool) -> None:
    """Show the extra columns' values, and choose which leave under pseudonyms."""
    from annotation.db.short_transactions import Turns
    from annotation.files.formats.headers import column_name
    from annotation.study import extra_columns

    with opened_study(name) as (database, found):
        with database.read() as session:
            kept = {column.name: column for column in extra_columns.extra_columns(session, found)}
        approved, withheld = ([*map(column_name, names)] for names in (approve, withhold))
        if unknown := [column for column in (*approved, *withheld) if column not in kept]:
            raise CommandError(f"'{found.name}' has no extra column '{unknown[0]}'.")
        for column in withheld:
            extra_columns.withhold(Turns(database), found, column, COMMAND_LINE)
            click.echo(f"{column} is withheld. Earlier snapshots stay as they are.")
        for column in approved if approve or withhold else kept:
            _, leaving, waiting = kept[column]
            unseen = "too many to look through" if waiting is None else waiting or "none"
            click.echo(f"{column}\n  Approved: {leaving or 'none'}\n  Not approved: {unseen}")
            if approve and waiting is None:
                raise CommandError(f"{column} can leave only with --real-ids.")
            if approve and waiting:
                if not yes:
                    click.echo("An id, a name or a date among them would undo the pseudonyms.")
                    click.confirm("Let these values leave?", abort=True)
                extra_columns.approve(Turns(database), found, column, waiting, COMMAND_LINE)
                click.echo("Those values now go into exports and snapshots.")
        if not kept:
            click.echo("The study has no extra columns.")


@study.command()
@click.argument("name", metavar="STUDY")
@click.argument("recipe", type=click.Choice(["default", "paper", "encoder"]))
@click.option("--encoder", metavar="HUB_ID|FOLDER", help="Downloaded now, unless it is a folder.")
def recipe(name: str, recipe: str, encoder: str | None) -> None:
    """Choose how a study's ranker learns."""
    from annotation.study.settings import set_recipe
    from learners.ranking.model.encoder import named_encoder

    if encoder and recipe != "encoder":
        raise CommandError("--encoder is for the `encoder` recipe alone.")
    # Any download happens here, where she has asked for it, and never in a worker.
    encoder = named_encoder(encoder).name if recipe == "encoder" else None
    with in_study(name, writes=True) as (session, found):
        set_recipe(session, found, recipe, encoder, COMMAND_LINE)
    click.echo(f"'{name}' now uses the {recipe} recipe.")


@click.group()
def user() -> None:
    """Give people access to studies, and take it away."""


@user.command()
@click.argument("name")
@_study
@click.option("--role", type=click.Choice(["nurse", "lead", "modeller"]), required=True)
@_password_stdin
def add(name: str, study_name: str, role: "Role", password_stdin: bool) -> None:
    """Add a person to a study, with a sign-in if she has none."""
    from annotation.labelling.answers import answered_count
    from annotation.people import accounts, invitations, members

    password = _password(password_stdin)
    with transaction(writes=False) as session:
        known = accounts.find_user(session, name)
    if known and password_stdin and not accounts.check_password(known, password):
        raise CommandError(
            f"'{name}' already signs in with another password. Leave out --password-stdin "
            "if this is the same person, or choose another name."
        )
    new = accounts.new_password(password)
    with in_study(study_name, writes=True) as (session, found):
        account = known or accounts.create_user(session, name, new)
        if link := invitations.link_for(session, found.id, name):
            invitations.cancel(session, found.id, link.id, COMMAND_LINE)
        member = members.add_member(session, found, account, name, role)
        answered = answered_count(session, member)
    click.echo(f"{member.name} is now a {role} in '{found.name}'.")
    if link:
        click.echo("The link that she was invited with no longer works.")
    if answered:
        click.echo(f"The study's {answered:,} answers under that name are hers.")
    if known and not known.password_hash:
        click.echo("Her password has been reset. Give her one with `wardrank user password`.")
    elif known:
        click.echo("She signs in with the password that she already has.")
    elif not password_stdin:
        click.echo(f"Password: {password}")


@user.command()
@click.argument("name")
@_study
def remove(name: str, study_name: str) -> None:
    """End a person's access to a study. Her answers stay."""
    from annotation.people.members import remove_member

    with in_study(study_name, writes=True) as (session, found):
        remove_member(session, found, name)
    click.echo(f"{name} no longer has access to '{study_name}'.")


@user.command()
@click.argument("name")
@_study
def cancel(name: str, study_name: str) -> None:
    """Cancel a person's unused link: into a study, or to a new password."""
    from annotation.people import invitations

    with in_study(study_name, writes=True) as (session, found):
        if (link := invitations.link_for(session, found.id, name)) is None:
            raise CommandError(f"Nobody called '{name}' has an unused link in '{found.name}'.")
        invitations.cancel(session, found.id, link.id, COMMAND_LINE)
    click.echo("The link no longer works.")


@user.command("password")
@click.argument("name")
@_password_stdin
def reset_password(name: str, password_stdin: bool) -> None:
    """Give a person a new password, and sign her out everywhere."""
    from annotation.people.accounts import find_user, new_password, set_password

    password = _password(password_stdin)
    new = new_password(password)
    with transaction(writes=True) as session:
        if (account := find_user(session, name)) is None:
            raise CommandError(f"Nobody signs in as '{name}'.")
        set_password(session, account, new, COMMAND_LINE)
    click.echo(
        "The old password no longer works, nor do her sign-ins, API tokens and any password link.",
        err=True,
    )
    click.echo("The password is changed." if password_stdin else f"Password: {password}")


def _password(from_stdin: bool) -> str:
    from annotation.people.accounts import random_password

    return sys.stdin.readline().rstrip("\r\n") if from_stdin else random_password()
