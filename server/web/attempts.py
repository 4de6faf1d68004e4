"""The limit on guessing passwords."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import abort, request
from limits import parse

from annotation.accounts import WrongPassword, plain_name
from learners.errors import WardrankError
from server.web.services import services

PER_NAME = parse("5 per 5 minutes")
PER_ADDRESS = parse("50 per 5 minutes")


@contextmanager
def attempt(name: str) -> Iterator[None]:
    """Wraps a check of someone's password, which raises WrongPassword.

    The name's attempt is counted first, so that many at once get no further than one by one.
    """
    limiter = services().limiter
    who, where = ("name", plain_name(name)), ("address", request.remote_addr or "")
    if not limiter.test(PER_ADDRESS, *where) or not limiter.hit(PER_NAME, *who):
        abort(429)
    try:
        yield
    except WrongPassword:
        limiter.hit(PER_ADDRESS, *where)
        raise
    except WardrankError:
        # The password was right, and something else was refused.
        limiter.clear(PER_NAME, *who)
        raise
    limiter.clear(PER_NAME, *who)
