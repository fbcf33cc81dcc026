"""Small definitions and files for the tests of loading."""

import base64
import json

import pytest
import yaml

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.loading.replays import Replay
from fairsweep_definitions.planning.benchmark import Subset
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_definitions.schema.row_files import RowFile
from tests.support.cli import sums

# One red pixel.
PNG_URL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1Pe"
    "AAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)
PNG = base64.b64decode(PNG_URL.partition(",")[2])
EXACT = {"type": "exact", "floor": {"not_derivable": "Free text."}}


def settings(**changes):
    usual = {"cases": sums(20), "arms": {"one": {"constant": "1"}}, "checks": {"right": EXACT}}
    return {"name": "test"} | usual | changes


def prepared(folder, cut=None, **changes):
    text = yaml.safe_dump(settings(**changes), sort_keys=False)
    return prepare(write(folder / "benchmark.yaml", text), cut or Subset())


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def cases_in(folder, name, content, **source):
    write(folder / name, content)
    return prepared(folder, cases={"path": name, **source}).cases


def refusal(function, *arguments, **keywords):
    with pytest.raises(InputError) as raised:
        function(*arguments, **keywords)
    return str(raised.value)


def replayed_from(path, ids, warn=print, **source):
    replay = Replay(RowFile(path=path.name, **source), path.parent, ids, 1, warn)
    rows = (row for chunk in replay.chunks() for row in zip(*chunk, strict=True))
    return [(case, rep, json.loads(body)) for case, rep, body in rows if case in ids]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)
