"""A key in a file that the agent changes is there for the check, and nowhere in the run."""

import base64
import hashlib

import pytest

import fairsweep
from tests.support.sweeps import RUN
from tests.support.workspaces import changed, command_check, define, reps, results, shell

PASSWORD, PEM = 'hunter/"2"-0123456789', "first-line-0123456789\nsecond-line-0123456789"
FILES = {
    "settings": f"é={PASSWORD}\nliteral=[key hidden]\nagain={PASSWORD}\n".encode(),
    "latin": f"é={PASSWORD}\n".encode("latin-1"),
    "wide": f"password={PASSWORD}\n".encode("utf-16"),
    "json": b'{"password": "hunter\\/\\"2\\"-0123456789"}\n',
    "pem": f"{PEM}\n".encode(),
}


@pytest.fixture(autouse=True)
def _keys(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    monkeypatch.setenv("SIGNING_KEY", PEM)


def write(folder, check="sha256sum -c sums"):
    (folder / "repo").mkdir(exist_ok=True)
    for name, content in FILES.items():
        (folder / "repo" / name).write_bytes(content)
    sums = (f"{hashlib.sha256(data + b'x').hexdigest()}  {name}\n" for name, data in FILES.items())
    return define(
        folder,
        {"edits": shell("for file in *; do printf x >> $file; done")},
        workspace={"copy": "repo", "env": ["DB_PASSWORD", "SIGNING_KEY"]},
        checks={"intact": command_check(check, files={"sums": "".join(sums)})},
    )


def test_the_check_sees_the_files_as_they_were_left(tmp_path, spawn, mode):
    write(tmp_path)
    assert spawn(*RUN, *mode).result()["scores"][0]["pass_rate"] == 1
    files = changed(reps(tmp_path)["edits"])
    assert files.keys() == FILES.keys()
    for change in files.values():
        content = base64.b64decode(change["content"]) if change["is_base64"] else b""
        assert b"0123456789" not in content.replace(b"\0", b"")
        assert "0123456789" not in change["content"] + change["diff"]
    stored = b"".join(file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file())
    assert b"-0123456789" not in stored


def test_a_check_that_lacks_the_key_is_not_measured(tmp_path, monkeypatch):
    arms = {"writes": {"python": "agent:answer"}}
    (tmp_path / "agent.py").write_text(
        "import os\ndef answer(request):\n"
        "    request.workspace.write('saved', os.environ['OPENAI_API_KEY'])\n    return 'done'\n"
    )
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-0123456789")
    for check in ("true", "grep made saved"):
        file = define(tmp_path, arms, workspace={}, checks={"intact": command_check(check)})
        fairsweep.run(file, out=tmp_path / "out")
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    result = results(reps(tmp_path)["writes"])["intact"]
    assert not result["passed"] and result["state"] != "measured"
    assert "OPENAI_API_KEY, which is not set here" in result["reason"]
