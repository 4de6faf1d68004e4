"""A study from before the guesses shows nothing, to anyone, until a worker has hidden them."""

from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from annotation.patients.upgrade import awaited_upgrade
from server.web.services import reading, services


def hold_back() -> ResponseReturnValue | None:
    if "member" not in g or g.member.study_id in services().upgraded:
        return None
    with reading() as (session, study):
        upgrade = awaited_upgrade(session, study.id)
    if upgrade is None:
        services().upgraded.add(study.id)
        return None
    if request.endpoint == "removals.status":
        return None
    later = {"Retry-After": "5"}
    if request.blueprint in ("api", "gateway"):
        return {"message": "The study is being upgraded. Try again."}, 503, later
    if request.method != "GET":
        return render_template("busy.html", upgrading=True), 503, later
    if g.member.role == "lead":
        return redirect(url_for("removals.status", removal_id=upgrade.id))
    return render_template("busy.html", upgrading=True), 503, later | {"Refresh": "5"}
