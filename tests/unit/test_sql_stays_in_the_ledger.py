"""Only `ledger/` knows the ledger's tables, so a new format changes no other package."""

import re
from pathlib import Path

import pytest

import fairsweep
from fairsweep.ledger.database import MIGRATIONS

PACKAGE = Path(fairsweep.__file__).parent
TABLES = re.findall(r"CREATE TABLE (\w+)", "".join(file.read_text() for file in MIGRATIONS))
SQL = re.compile(
    rf"\b(FROM|INTO|JOIN|UPDATE) ({'|'.join(TABLES)})\b|\bPRAGMA\b|ledger\.(connection|insert)\b"
)


def sql_in(source):
    return [found.group() for found in SQL.finditer(source)]


def test_no_module_outside_the_ledger_queries_it():
    files = set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("ledger/**/*.py"))
    found = {str(file): sql for file in files if (sql := sql_in(file.read_text()))}
    assert files and found == {}


@pytest.mark.parametrize(
    "line",
    ['run("SELECT 1 FROM answers")', "self._ledger.connection.execute(q)", "ledger.insert(t, row)"],
)
def test_a_query_would_be_noticed(line):
    assert sql_in(line)
