"""The shapes of the API's requests and replies, from which its OpenAPI description is made."""

from typing import get_args

from apiflask import Schema
from apiflask.fields import Boolean, Date, DateTime, Dict, Float, Integer, List, Nested, String
from apiflask.validators import OneOf

from annotation.exports.tables import TABLES
from annotation.findings.question import Per
from learners.ranking.model.ranker import Basis
from learners.shares import Of
from server.web.responses import FORMATS


class RealIds(Schema):
    real_ids = Boolean(
        load_default=False, metadata={"description": "Instead of pseudonyms. For leads only."}
    )


class SnapshotQuery(Schema):
    snapshot = String(
        load_default=None,
        metadata={"description": "Instead of the latest one or, for a lead, the live study."},
    )


class Answered(Schema):
    snapshot = String(
        allow_none=True, metadata={"description": "The one that answered. Null for the live study."}
    )


class AgreementQuery(RealIds, SnapshotQuery):
    all_phrases = Boolean(
        load_default=False, metadata={"description": "Include the phrases that the ranker chose."}
    )


class ExportQuery(RealIds):
    table = String(load_default="phrases", validate=OneOf(list(TABLES)))
    format = String(load_default="jsonl", validate=OneOf(list(FORMATS)))


class Pair(Schema):
    a = String()
    b = String()
    n = Integer()
    kappa = Float(allow_none=True)
    patients_low = Float(allow_none=True, metadata={"description": "Of the interval to report."})
    patients_high = Float(allow_none=True)
    patients_reason = String(allow_none=True)
    low = Float(
        allow_none=True, metadata={"description": "Of the classical one, often too narrow."}
    )
    high = Float(allow_none=True)
    reason = String(allow_none=True, metadata={"description": "Why κ is undefined."})
    caution = String(allow_none=True)


class TopicAgreement(Schema):
    pairs = List(Nested(Pair))


class Agreement(Answered):
    covers = String()
    topics = Dict(keys=String(), values=Nested(TopicAgreement))
    cautions = List(String(), metadata={"description": "What bears on all of these figures."})


class FindingsQuery(Schema):
    topic = List(String(), load_default=list, metadata={"description": "Instead of all."})
    of = String(load_default="notes", validate=OneOf(get_args(Of)))
    by = String(load_default=None, metadata={"description": "An extra column, such as the ward."})
    per = String(load_default=None, validate=OneOf(get_args(Per)))
    change_at = Date(load_default=None, metadata={"description": "The first day of after."})
    between = List(String(), load_default=list, metadata={"description": "Two values of `by`."})


class Findings(Schema):
    findings = List(Dict(), metadata={"description": "The rows of the page's downloaded table."})
    methods = Dict(keys=String(), values=String(), metadata={"description": "For each topic."})
    notices = List(String(), metadata={"description": "Such as that notes are not scored yet."})


class Text(Schema):
    text = String(required=True)


class ScoredPhrase(Schema):
    start = Integer()
    end = Integer()
    text = String()
    scores = Dict(
        keys=String(),
        values=Float(allow_none=True),
        metadata={"description": "They order phrases, and have no fixed range."},
    )
    ranks = Dict(
        keys=String(),
        values=Integer(allow_none=True),
        metadata={"description": "How many of three nurses would tick, whatever the panel."},
    )


class ScoredText(Answered):
    text = String(metadata={"description": "Normalised and masked. Offsets count its code points."})
    phrases = List(Nested(ScoredPhrase))
    basis = Dict(
        keys=String(),
        values=String(validate=OneOf(get_args(Basis))),
        metadata={"description": "What each topic rests on. With nothing, its ranks are null."},
    )
    warnings = List(String(), metadata={"description": "Such as of text in the other language."})


class Snapshot(Schema):
    name = String()
    created_at = DateTime(metadata={"description": "UTC"})
    size = Integer()
    sha256 = String()
