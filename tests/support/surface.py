"""Using all that fairsweep offers to programs, and listing what was there, as plain facts.

`python -m tests.support.surface FILE` records them. It uses only public names and
the command's entry point, so that any release can run it.
"""

import contextlib
import dataclasses
import http.client
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
import typing
from pathlib import Path
from urllib.parse import urlsplit

import pydantic
import typer
import yaml

import fairsweep
from fairsweep.cli.app import app, main
from tests.support.provider import Provider
from tests.support.stored_format import FIXTURES

GRADE = "grade --json --input Hello --response Hello"
COMMANDS = [
    "--version",
    "init fresh",
    "validate benchmark.yaml --json",
    "validate absent.yaml",
    "estimate benchmark.yaml --json",
    "estimate benchmark.yaml --pilot 2 --out pilot --json",
    "run benchmark.yaml --dry-run --json",
    "run benchmark.yaml --out stopped --budget 0.001 --json",
    "status stopped --json",
    "resume stopped --budget 1 --json",
    "run benchmark.yaml --out .fairsweep/runs/whole --json",
    "run failing.yaml --out failing --json",
    "run void.yaml --out void --json",
    "run keyless.yaml --out keyless",
    "runs --json",
    "status whole --json",
    "pause whole",
    "cancel whole",
    "show whole one --json",
    *(f"report whole --format {kind}" for kind in ("json", "html", "md", "junit")),
    "report whole --format pdf --output report.pdf",
    *(f"export whole --format {kind}" for kind in ("csv", "jsonl", "cases")),
    "baseline save whole --output saved.json",
    "compare saved.json stopped --json",
    "compare whole failing --json",
    "doctor whole --json",
    "checks --json",
    "checks coherence --json",
    "checks safety --json",
    f"{GRADE} --check coherence --definition benchmark.yaml",
    f"{GRADE} --check regex --set pattern=Bye",
    f"{GRADE} --check coherence --definition benchmark.yaml --set threshold=0.9 --set review=0.1",
    f"{GRADE} --check latency",
    "calibrate --check coherence --definition benchmark.yaml --json",
]
INHERITED = {*dir(pydantic.BaseModel), *dir(Exception)}
PAGES = ("", "/cases", "/cases?filter=all&check=correct&start=1&limit=1", "/case?id=one")


def surface(provider):
    """The facts, by the name, command or route that showed them. It works in the current folder."""
    shutil.copytree(FIXTURES / "format_1", ".", dirs_exist_ok=True)
    _write_variants()
    import openai  # noqa: F401 (each forked agent would import it again)

    facts = dict(_python()) | dict(_parameters(typer.main.get_command(app), "fairsweep"))
    for line in COMMANDS:
        doubtful = '{"explanation": "Unsure.", "score": 0.5}' if "review" in line else None
        provider.script = lambda _, reply=doubtful: reply
        code, printed = _call(line)
        facts[line] = [f"exit={code}", *_shape(printed, line)]
    facts["schema"] = list(_schema_keys(json.loads(_call("schema")[1])))
    facts["schema --result"] = list(_schema_keys(json.loads(_call("schema --result")[1])))
    facts["check keys"] = re.findall(r'"key": "(.+?)"', _call("checks --json")[1])
    facts["saved.json"] = _shape(Path("saved.json").read_text())
    facts["result.json"] = _shape(Path("stopped/result.json").read_text())
    facts["Run.rows"] = list(next(fairsweep.open_run("whole").rows()))
    facts |= dict(_routes())
    return {name: sorted(set(found)) for name, found in facts.items()}


def _write_variants():
    definition = yaml.safe_load(Path("benchmark.yaml").read_text())
    gated = definition["checks"]["correct"] | {"gate": {"min_pass_rate": 0.99}}
    control = {"constant": "0", "control": {"must": "pass", "checks": ["correct"]}}
    keyless = definition["models"]["adder"] | {"api_key_env": "NO_SUCH_KEY"}
    variants = {
        "failing": {"arms": {"solver": {"constant": "0"}}, "checks": {"correct": gated}},
        "void": {"arms": definition["arms"] | {"gold": control}},
        "keyless": {"models": definition["models"] | {"adder": keyless}},
    }
    for name, changes in variants.items():
        Path(f"{name}.yaml").write_text(yaml.safe_dump(definition | changes, sort_keys=False))


def _python():
    yield "import fairsweep", [name for name in fairsweep.__all__ if hasattr(fairsweep, name)]
    for name in fairsweep.__all__:
        public = getattr(fairsweep, name)
        if inspect.isfunction(public):
            yield f"fairsweep.{name}()", list(_arguments(public))
        elif inspect.isclass(public):
            members = [*dir(public), *getattr(public, "model_fields", ())]
            if dataclasses.is_dataclass(public):
                members += [field.name for field in dataclasses.fields(public)]
            yield f"fairsweep.{name}", [m for m in members if m[0] != "_" and m not in INHERITED]
            if name in ("Answer", "Case", "Definition", "Score", "ToolCall"):  # users make these
                yield f"fairsweep.{name}()", list(_arguments(public))


def _arguments(function):
    parameters = inspect.signature(function).parameters.values()
    for position, each in enumerate(parameters):
        if each.kind is each.VAR_KEYWORD:
            for options in typing.get_args(each.annotation):
                yield from options.__annotations__
        else:
            yield each.name if each.kind is each.KEYWORD_ONLY else f"{each.name}@{position}"
    needed = (each for each in parameters if each.default is each.empty)
    yield "needs=" + ",".join(each.name for each in needed if each.kind is not each.VAR_KEYWORD)


def _parameters(command, name):
    facts = []
    for each in command.params:
        if each.param_type_name == "option":
            facts += each.opts
            facts += [f"${each.envvar}"] if each.envvar else []
    yield name, facts
    for word, inner in getattr(command, "commands", {}).items():
        yield from _parameters(inner, f"{name} {word}")


def _call(line):
    """Each command has a process of its own, forked so that the imports are paid for once."""
    if (child := os.fork()) == 0:
        os.dup2(os.open("printed", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
        sys.argv = ["fairsweep", *line.split()]
        try:
            main()
        except SystemExit as end:
            sys.stdout.flush()
            os._exit(end.code or 0)
        finally:
            traceback.print_exc()
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return code, Path("printed").read_text(encoding="utf-8")


def _shape(printed, line=""):
    if line.endswith("csv"):
        header = printed.splitlines()[0].lstrip("\ufeff").split(",")
        return [f"{name}@{position}" for position, name in enumerate(header)]
    if not printed.startswith(("{", "[")):
        return []
    return list(_keys(json.JSONDecoder().raw_decode(printed)[0]))


def _keys(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _keys(item, f"{path}.{key}")


def _schema_keys(schema, node=None, path="", above=()):
    """The paths of a JSON Schema's keys, with the words that each allows."""
    node = schema if node is None else node
    if not isinstance(node, dict):
        return
    if (name := node.get("$ref", "").rpartition("/")[2]) and name not in above:
        yield from _schema_keys(schema, schema["$defs"][name], path, (*above, name))
    yield from (f"{path}={word}" for word in node.get("enum", ()))
    for key, inner in node.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from _schema_keys(schema, inner, f"{path}.{key}", above)
    forms = [*node.get("anyOf", ()), node.get("items"), node.get("additionalProperties")]
    for inner in filter(None, forms):
        yield from _schema_keys(schema, inner, path, above)


def _routes():
    run = "/runs/whole"
    command = [sys.executable, "-m", "fairsweep", "dashboard", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as dashboard:
        try:
            address = urlsplit(dashboard.stdout.readline().strip()).netloc
            routes = [("GET", path) for path in ("/", "/healthz", "/metrics")]
            routes += [("GET", run + page) for page in PAGES]
            for method, path in [*routes, ("POST", f"{run}/pause"), ("POST", f"{run}/resume")]:
                with contextlib.closing(http.client.HTTPConnection(address)) as connection:
                    connection.request(method, path, headers={"Origin": f"http://{address}"})
                    reply = connection.getresponse()
                    metrics = re.findall(r"# TYPE (\w+)", reply.read().decode())
                yield f"{method} {path}", [str(reply.status), *metrics]
        finally:
            dashboard.terminate()


if __name__ == "__main__":
    target, served = Path(sys.argv[1]).resolve(), Provider().start()
    os.environ.update(served.environment, AI_INFERENCE_PROVIDER="openai")
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        contextlib.chdir(folder),
    ):
        recorded = {name: " ".join(facts) for name, facts in surface(served).items()}
    target.write_text(json.dumps(recorded, indent=1) + "\n", encoding="utf-8")
