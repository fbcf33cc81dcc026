"""Reaching a Redis broker, and the names of what fairsweep keeps there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit, urlunsplit

from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_workers.coordinator.broker_options import DEFAULTS, TLS_PATHS, read_options

if TYPE_CHECKING:
    import redis
    import redis.asyncio

BROKER_VARIABLE = "FAIRSWEEP_BROKER"
PASSWORD_VARIABLE = "FAIRSWEEP_BROKER_PASSWORD"

RUNS_KEY = "fairsweep:runs"
WORKERS_KEY = "fairsweep:workers"
# How the refusal of a worker that lacks a key begins.
NO_KEY = "it has no key in"

_POOL: dict[str, Any] = {"max_connections": 16, "timeout": None}


def run_key(run_id: str, name: str = "") -> str:
    return f"fairsweep:run:{run_id}:{name}"


def redis_error() -> type[Exception]:
    """The base of Redis's errors, for code that must not pay to import it without a broker."""
    import redis

    return redis.RedisError


def is_temporary(error: BaseException) -> bool:
    """Whether waiting can mend a failed Redis call: the server is away, loading, busy or full."""
    import redis

    if isinstance(error, redis.AuthenticationError | redis.exceptions.AuthorizationError):
        return False
    if isinstance(error, redis.ResponseError):
        return isinstance(error, redis.OutOfMemoryError) or str(error).startswith("BUSY ")
    return isinstance(error, redis.ConnectionError | redis.TimeoutError | OSError)


@contextmanager
def unless_away() -> Iterator[None]:
    """Leave the block at a temporary failure of Redis. Any other is raised."""
    try:
        yield
    except Exception as error:
        if not is_temporary(error):
            raise


class PasswordRefused(SetupError):
    """The broker wants a password, or another one."""


class Broker:
    """A broker's URL. Its text form leaves the password out, so it is safe to store and log."""

    def __init__(self, url: str, password: str = "") -> None:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not _is_well_formed(parts):
            raise InputError(
                "this is not a Redis URL",
                place="--broker",
                fix="Write redis://HOST:PORT/DATABASE, or rediss:// for TLS. In a password,"
                " percent-encode / ? and #.",
            )
        options = read_options(parts)
        address, user = parts.netloc.rpartition("@")[2], parts.username or ""
        password = password or _password_in(parts) or _password_for(address)
        plain = parts._replace(netloc=f"{user}@{address}" if user else address)
        self._shown = urlunsplit(_without(plain, "password", "ssl_password"))
        secret = plain._replace(netloc=f"{user}:{quote(password, safe='')}@{address}")
        whole = _without(secret if password else plain, "password")
        self.secret_url = urlunsplit(whole)
        # What a library is given: a URL with no options, and those apart.
        self.client_url = urlunsplit(whole._replace(path=f"/{options.pop('db')}", query=""))
        self.options = DEFAULTS | options
        self.address, self.password = address, password
        self.uses_tls = parts.scheme == "rediss"

    def __str__(self) -> str:
        return self._shown

    def client(self) -> "redis.Redis":
        import redis

        pool = redis.BlockingConnectionPool.from_url(self.client_url, **_POOL, **self.options)
        return redis.Redis.from_pool(pool)

    def async_client(self) -> "redis.asyncio.Redis":
        import redis.asyncio

        pool = redis.asyncio.BlockingConnectionPool.from_url(
            self.client_url, **_POOL, **self.options
        )
        return redis.asyncio.Redis.from_pool(pool)

    @contextmanager
    def session(self) -> Iterator["redis.Redis"]:
        """A client for a short job, in which any Redis failure is a set-up error."""
        import redis

        for name in TLS_PATHS:
            if name in self.options and not os.access(self.options[name], os.R_OK):
                problem = f"the broker's {name}, {self.options[name]}, cannot be read"
                raise SetupError(problem, fix="Put it there on each machine, or correct --broker.")
        try:
            with self.client() as client:
                yield client
        except redis.AuthenticationError:
            fix = f"Put its password in the URL or in {PASSWORD_VARIABLE}."
            raise PasswordRefused(f"the broker at {self} refused the password", fix=fix) from None
        except redis.RedisError as error:
            fix = "Start Redis there, or correct --broker."
            raise SetupError(f"the broker at {self} cannot be used: {error}", fix=fix) from None

    def answers(self) -> bool:
        try:
            with self.session() as client:
                return bool(client.ping())
        except SetupError:
            return False

    def inspect(self) -> list[str]:
        """Refuse a server that would drop a run's state, and return warnings about a weak one."""
        with self.session() as client:
            facts: Any = client.info()
        if int(str(facts["redis_version"]).partition(".")[0]) < 7:
            problem = f"the broker at {self} is Redis {facts['redis_version']}"
            raise SetupError(problem, fix="Use Redis 7 or later.")
        if facts.get("cluster_enabled"):
            raise SetupError(
                f"the broker at {self} is a Redis cluster, where one step cannot span a run's keys",
                fix="Use a single Redis server, with cluster mode off.",
            )
        if facts.get("role") == "slave":
            problem = f"the broker at {self} is a replica, which cannot take a run's writes"
            raise SetupError(problem, fix="Give --broker the address of its primary.")
        policy = facts.get("maxmemory_policy", "noeviction")
        if policy != "noeviction":
            raise SetupError(
                f"the broker at {self} evicts keys (maxmemory-policy {policy}), which loses tasks",
                fix="Set maxmemory-policy to noeviction.",
            )
        if facts.get("aof_enabled"):
            return []
        return [
            f"The broker at {self} has no AOF (appendonly no). If it and a worker die together,"
            " answers not yet in the ledger are bought again."
        ]


def _is_well_formed(parts: SplitResult) -> bool:
    """A password with a bare / ? or # in it would spill into these parts, which are shown."""
    options = [option.partition("=")[0] for option in parts.query.split("&") if option]
    is_database = (parts.path.lstrip("/") or "0").isdecimal()
    return is_database and not parts.fragment and all(map(str.isidentifier, options))


def _password_in(parts: SplitResult) -> str:
    return unquote(parts.password or "") or dict(parse_qsl(parts.query)).get("password", "")


def _without(parts: SplitResult, *names: str) -> SplitResult:
    kept = [option for option in parts.query.split("&") if option.partition("=")[0] not in names]
    return parts._replace(query="&".join(kept))


def _password_for(address: str) -> str:
    """A run stores its broker without the password, so that comes from the environment."""
    with suppress(ValueError):
        parts = urlsplit(os.environ.get(BROKER_VARIABLE, ""))
        if parts.netloc.rpartition("@")[2] == address and (password := _password_in(parts)):
            return password
    return os.environ.get(PASSWORD_VARIABLE, "")
