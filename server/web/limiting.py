"""Where attempts to sign in are counted."""

import hmac
from contextlib import suppress

from limits import RateLimitItem
from limits.storage import MemoryStorage, RedisStorage
from limits.strategies import FixedWindowRateLimiter, RateLimiter
from redis import RedisError

from server.home import Home
from server.jobs import redis_pool


def make_limiter(home: Home, secret: str) -> RateLimiter:
    url = home.settings.redis_url
    return SharedLimiter(url, secret) if url else FixedWindowRateLimiter(MemoryStorage())


class SharedLimiter(FixedWindowRateLimiter):
    """Counts in Redis, for all web processes. While Redis is down, each counts for itself."""

    def __init__(self, url: str, secret: str) -> None:
        super().__init__(MemoryStorage())
        storage = RedisStorage("redis://", redis_pool(url), key_prefix="wardrank")
        self._shared = FixedWindowRateLimiter(storage)
        self._secret = secret.encode()

    def hit(self, item: RateLimitItem, *identifiers: str, cost: int = 1) -> bool:
        with suppress(RedisError):
            return self._shared.hit(item, self._key(identifiers), cost=cost)
        return super().hit(item, *identifiers, cost=cost)

    def test(self, item: RateLimitItem, *identifiers: str, cost: int = 1) -> bool:
        with suppress(RedisError):
            return self._shared.test(item, self._key(identifiers), cost=cost)
        return super().test(item, *identifiers, cost=cost)

    def clear(self, item: RateLimitItem, *identifiers: str) -> None:
        with suppress(RedisError):
            self._shared.clear(item, self._key(identifiers))
        super().clear(item, *identifiers)

    def _key(self, identifiers: tuple[str, ...]) -> str:
        # People type their passwords into the field for the name.
        return hmac.new(self._secret, repr(identifiers).encode(), "sha256").hexdigest()
