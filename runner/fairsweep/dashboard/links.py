"""The addresses of the dashboard's pages."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode


def run_link(run_id: str, page: str = "", **query: object) -> str:
    """Query values that are None are left out."""
    path = f"/runs/{quote(run_id, safe='', errors='replace')}" + (f"/{page}" if page else "")
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def case_link(run_id: str, case_id: str, query: Mapping[str, object] | None = None) -> str:
    """With the `query` of a list of cases, the page leads on to that list's next case."""
    # A browser would resolve an id such as `..` if it were a part of the path.
    return run_link(run_id, "case", id=case_id, **query or {})
