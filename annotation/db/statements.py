"""The statements that every answer runs, which take far longer to build than to run."""

from datetime import datetime
from functools import lru_cache

from sqlalchemy import BindParameter, bindparam

from annotation.db.tables import now

built_once = lru_cache(maxsize=256)
"""For a function that makes a statement of plain values, such as ids. It must not call `now`."""

NOW: BindParameter[datetime] = bindparam(None, callable_=now)
"""The time at which the statement runs."""
