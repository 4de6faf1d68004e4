"""Released snapshots and API tokens: a modeller's pages, which a lead has too."""

from flask import Blueprint, abort, g, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext
from markdown_it import MarkdownIt

from annotation.exports.models import is_awaiting_classifier
from annotation.exports.snapshots.release import release_of
from annotation.exports.snapshots.released import (
    NO_SUCH_SNAPSHOT,
    download,
    find_snapshot,
    snapshots_of,
)
from annotation.people.tokens import api_tokens, create_api_token, revoke_api_token
from annotation.privacy.unreviewed import count_unreviewed
from annotation.study.extra_columns import extra_columns
from annotation.upgrades import snapshots_from_before
from server.web.responses import attachment, done
from server.web.services import leaving, reading, services, writing

blueprint = Blueprint("snapshots", __name__, url_prefix="/studies/<study>")


@blueprint.get("/snapshots")
def index(preview: str | None = None) -> ResponseReturnValue:
    """With `preview`, it shows that card under the form that she sent."""
    is_lead = g.member.role == "lead"
    with reading() as (session, study):
        return render_template(
            "snapshots.html",
            preview=_as_html(preview) if preview else None,
            unreviewed=count_unreviewed(session, study) if is_lead else None,
            holding=snapshots_from_before(session, study) if is_lead else [],
            columns=extra_columns(session, study) if is_lead else [],
            snapshots=snapshots_of(session, study),
            release=release_of(session, study.id) if is_lead else None,
            awaits_classifier=is_awaiting_classifier(session, study),
        )


@blueprint.get("/snapshots/<name>/card")
def card(name: str) -> ResponseReturnValue:
    with leaving() as out:
        snapshot = find_snapshot(out.session, out.study, name) or abort(404, NO_SUCH_SNAPSHOT)
        return render_template("card.html", html=_as_html(snapshot.card or ""))


@blueprint.get("/snapshots/<name>/download")
def bundle(name: str) -> ResponseReturnValue:
    zipped = download(services().database, g.member, name) or abort(404, NO_SUCH_SNAPSHOT)
    return attachment(zipped, f"{g.member.study.name}-{name}.zip")


@blueprint.get("/tokens")
def tokens(fresh: str | None = None) -> ResponseReturnValue:
    with reading() as (session, _):
        return render_template("tokens.html", tokens=api_tokens(session, g.member), fresh=fresh)


@blueprint.post("/tokens")
def issue() -> ResponseReturnValue:
    with writing() as (session, _):
        token = create_api_token(session, g.member, request.form.get("name", ""))
    return tokens(token)


@blueprint.post("/tokens/<int:token_id>/revoke")
def revoke(token_id: int) -> ResponseReturnValue:
    with writing() as (session, _):
        revoke_api_token(session, g.member, token_id)
    return done(gettext("The token no longer works."), ".tokens")


def _as_html(card: str) -> str:
    _, _, text = card.partition("\n---\n")
    # With HTML off, markup in a guideline stays text.
    html: str = MarkdownIt("js-default").disable(["image", "link"]).render(text)
    return html
