"""`hf://` paths, read by the hub's real client from a stand-in on loopback."""

import hashlib
import json
from urllib.parse import unquote

import certifi
import pytest
from aiohttp import web

from tests.support import cli

OLD, NEW = "a" * 40, "b" * 40
REPOSITORY = "hf://datasets/acme/sums"


def shard(number):
    return json.dumps({"question": f"{number} + 0?", "answer": f"#### {number}"}).encode()


FILES = {
    OLD: {"main/test-0.jsonl": shard(1)},
    NEW: {"main/test-0.jsonl": shard(1), "main/test-1.jsonl": shard(2), "main/train.jsonl": b"x"},
}


class Hub:
    """One data set, whose `main` moves back to the old commit once it has been looked up."""

    def __init__(self):
        self.branches, self.downloaded, self.is_down = {"main": NEW, "v1": OLD}, [], False

    async def __call__(self, request):
        path = unquote(request.path)
        if self.is_down:
            return web.Response(status=403)
        if "/acme/sums" not in path:
            return web.Response(status=401, headers={"X-Error-Code": "RepoNotFound"})
        verb, revision, name = [*path.partition("/acme/sums")[2].split("/", 3), "", "", ""][1:4]
        commit = self.branches.get(revision or "main", revision)
        if commit not in FILES:
            return web.Response(status=404, headers={"X-Error-Code": "RevisionNotFound"})
        if verb == "tree":
            files = FILES[commit].items()
            listed = [{"type": "file", "path": n, "size": len(b), "oid": oid(b)} for n, b in files]
            return web.json_response(listed)
        if verb != "resolve":
            self.branches["main"] = OLD
            return web.json_response({"id": "acme/sums", "sha": commit})
        body = FILES[commit][name]
        self.downloaded += [name] if request.method == "GET" else []
        return web.Response(body=body, headers={"X-Repo-Commit": commit, "ETag": f'"{oid(body)}"'})


def oid(body):
    return hashlib.sha1(b"blob %d\0%b" % (len(body), body)).hexdigest()


@pytest.fixture
def hub(provider, tmp_path):
    hub = provider.routes[r"\w+ /(api|datasets)/.*"] = Hub()
    variables = {
        "HF_ENDPOINT": provider.url.removesuffix("/v1"),
        "SSL_CERT_FILE": certifi.where(),  # The client refuses the tests' empty one.
        "HF_HOME": str(tmp_path / "cache"),
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }

    def run(cases, *words):
        cli.write_definition(tmp_path, recipe="gsm8k", cases=cases, arms={"one": {"constant": "1"}})
        return cli.fairsweep(*words, "benchmark.yaml", cwd=tmp_path, env=variables)

    hub.run = run
    return hub


def test_a_run_reads_one_revision_and_records_it_and_the_cache_serves_it_again(hub, tmp_path):
    paths = [f"{REPOSITORY}/main/test-0.jsonl", f"{REPOSITORY}/**/test-*.jsonl"]
    result = cli.document(hub.run(paths, "run", "--out", "out", "--json"))
    assert result["provenance"]["revisions"] == {REPOSITORY: NEW}
    assert result["provenance"]["cases"] == 2
    assert sorted(hub.downloaded) == ["main/test-0.jsonl", "main/test-1.jsonl"]
    cli.fairsweep("report", "out", "-o", "report.html", cwd=tmp_path)
    assert NEW in (tmp_path / "report.html").read_text()
    hub.is_down = True
    assert "could not be fetched" in hub.run(f"{REPOSITORY}@v1/main/*", "validate").stderr
    assert cli.document(hub.run(paths, "validate", "--json"))["cases"] == 2


def test_a_revision_can_be_pinned(hub):
    result = cli.document(hub.run(f"{REPOSITORY}@v1/main/test-*", "run", "--json"))["provenance"]
    assert (result["cases"], result["revisions"]) == (1, {f"{REPOSITORY}@v1": OLD})


@pytest.mark.parametrize(
    ("path", "said"),
    [
        (f"{REPOSITORY}/dev-*.jsonl", "matches no file at revision"),
        (f"{REPOSITORY}@v9/main/*", "revision that the data set lacks"),
        ("hf://datasets/acme/private/a.jsonl", "set HF_TOKEN"),
        (REPOSITORY, "hf://datasets/OWNER/NAME/FILES"),
    ],
)
def test_a_wrong_path_is_refused_with_its_cause(hub, path, said):
    done = hub.run(path, "validate")
    assert done.returncode != 0
    assert said in " ".join(done.stderr.split())
