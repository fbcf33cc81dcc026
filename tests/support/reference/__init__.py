"""The manual's reference pages, which `make docs` writes from these templates and the code."""

import tomllib
from pathlib import Path

import jinja2

from fairsweep.catalogue.listing import listing
from fairsweep.comparison.compare import EXIT_INCOMPARABLE
from fairsweep.reducer.decisions.verdict import EXIT_CODES, EXIT_STOPPED
from fairsweep_definitions import errors
from fairsweep_definitions.checks.core.bands import SEVERITY_TABLES
from fairsweep_definitions.errors import limits
from tests.support.reference import flags, keys

ROOT = Path(__file__).parents[3]
GENERATED = ["definitions.md", "commands.md", "catalogue.md"]


def render(page):
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["mb"] = lambda size: f"{size // limits.MEGABYTE:,} MB"
    templates.filters["number"] = lambda number: f"{number:,.0f}"
    text = templates.get_template(f"{page}.jinja").render(
        keys=keys.listed,
        limits=limits,
        commands=flags.commands,
        shared_flags=flags.shared,
        exits=EXIT_CODES | {"stopped": EXIT_STOPPED, "incomparable": EXIT_INCOMPARABLE},
        errors=errors,
        project=tomllib.loads((ROOT / "pyproject.toml").read_text())["project"],
        listing=listing,
        options=keys.options,
        shared_options=keys.shared_options,
        severity_tables=SEVERITY_TABLES,
    )
    return f"<!-- `make docs` writes this from tests/support/reference. -->\n{text}"
