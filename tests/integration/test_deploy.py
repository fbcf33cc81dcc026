"""The commands in deploy/, run as plain processes with local paths and ports."""

import configparser
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import redis
import yaml
from packaging.requirements import Requirement

from fairsweep import run
from tests.support.cli import environment, fairsweep, sums, wait_until, write_definition
from tests.support.processes import free_port
from tests.support.watching import CORRECT, Site, paid_definition

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
PASSWORD, TOKEN = "p@ss/word", "a-token"


def manifests():
    for file in (DEPLOY / "kubernetes").glob("*.yaml"):
        yield from yaml.safe_load_all(file.read_text())


def compose_commands():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    return {name: service["command"] for name, service in services.items()}


def kubernetes_commands():
    specs = [each["spec"].get("jobTemplate", each)["spec"] for each in manifests()]
    pods = [spec["template"]["spec"] for spec in specs if "template" in spec]
    return {each["name"]: each["args"] for pod in pods for each in pod["containers"]}


def systemd_commands():
    commands = compose_commands()
    for name, file in (("worker", "worker"), ("scheduler", "sweep@")):
        unit = configparser.ConfigParser(interpolation=None)
        unit.read(DEPLOY / f"systemd/fairsweep-{file}.service")
        line = unit["Service"]["ExecStart"].replace("%i", "benchmark")
        commands[name] = re.sub("/(srv|var/lib)/fairsweep", "/app", line).split()[1:]
    return commands


def localised(command, folder):
    swaps = {
        r"^/.*/redis\.conf$": str(DEPLOY / "redis.conf"),
        r"^\$.*(PASSWORD|AUTH).$": PASSWORD,
        r"\$\(JOB_NAME\)": "sweep",
        r"^/app": str(folder),
        r"^8765$": "0",
    }
    for pattern, local in swaps.items():
        command = [re.sub(pattern, local, word) for word in command]
    return command


@pytest.fixture(params=[compose_commands, kubernetes_commands, systemd_commands])
def commands(request, tmp_path):
    return {name: localised(command, tmp_path) for name, command in request.param().items()}


@pytest.fixture
def broker_port(commands, tmp_path):
    port, log = free_port(), tmp_path / "redis.log"
    log.touch()
    local = ["--port", str(port), "--bind", "127.0.0.1", "--logfile", str(log)]
    with subprocess.Popen([*commands["redis"], *local], cwd=tmp_path) as server:
        try:
            wait_until(lambda: "Ready to accept" in log.read_text(), "Redis listens")
            yield port
        finally:
            server.kill()


def test_the_fleet_runs_a_sweep_and_shows_its_backlog_to_the_autoscaler(
    commands, broker_port, tmp_path, provider, spawn
):
    env = {
        "FAIRSWEEP_BROKER": f"redis://127.0.0.1:{broker_port}/0",
        "FAIRSWEEP_BROKER_PASSWORD": PASSWORD,
        "FAIRSWEEP_DASHBOARD_TOKEN": TOKEN,
    }
    (scaler,) = [each["spec"] for each in manifests() if each["kind"] == "ScaledObject"]
    trigger = scaler["triggers"][0]["metadata"]
    paid_definition(tmp_path, provider, cases=20)

    scheduler = spawn(*commands["scheduler"], env=env)
    site = Site(spawn(*commands["dashboard"], env=env))
    wait_until(lambda: site.metric(trigger["valueLocation"], TOKEN) == 20, "there is a backlog")
    if "--allow-host" in commands["dashboard"]:
        address = urlsplit(trigger["url"])
        scrape = site.request(address.path, Host=address.netloc, Authorization=f"Bearer {TOKEN}")
        assert scrape.status == 200
    worker = spawn(*commands["worker"], env=env)

    assert scheduler.wait() == 0
    assert provider.billed == 20
    assert "AOF" not in scheduler.stderr
    assert site.metric(trigger["valueLocation"], TOKEN) == 0
    worker.send(signal.SIGTERM)
    assert worker.wait() == 0
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", broker_port).ping()


def test_the_ci_recipe_fails_a_regression_even_if_it_brings_its_own_baseline(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True)

    def commit_agent(answer):
        cases = [case | {"expected": "yes"} for case in sums(12)]
        write_definition(
            tmp_path, cases=cases, arms={"agent": {"constant": answer}}, checks=CORRECT
        )
        run(tmp_path / "benchmark.yaml", out=tmp_path / answer)
        fairsweep("baseline", "save", answer, "--output", "baseline.json", cwd=tmp_path)
        git("add", "benchmark.yaml", "baseline.json")
        git("commit", "--quiet", "--no-gpg-sign", "--message", answer)

    git("init", "--quiet")
    commit_agent("yes")
    commit_agent("no")
    workflow = yaml.safe_load((DEPLOY / "ci/benchmark.yml").read_text())
    scripts = [step.get("run", "") for step in workflow["jobs"]["benchmark"]["steps"]]
    summary = tmp_path / "summary.md"
    env = environment(RUNNER_TEMP=str(tmp_path / "yes"), GITHUB_STEP_SUMMARY=str(summary))
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"

    codes = [
        subprocess.run(["bash", "-e", "-c", script], cwd=tmp_path, env=env).returncode
        for script in scripts
        if script.startswith(("git", "fairsweep"))
    ]

    assert codes == [0, 0, 9, 0]
    assert "worse" in summary.read_text()
    assert (tmp_path / "report.html").exists()


def test_the_constraints_pin_every_dependency_to_a_version_that_is_allowed():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    lists = [
        settings["build-system"]["requires"],
        settings["project"]["dependencies"],
        *settings["project"]["optional-dependencies"].values(),
        *settings["dependency-groups"].values(),
    ]

    assert [pin for pin in pins.values() if not re.fullmatch(r"[\w.]+", pin)] == []
    for needed in (Requirement(line) for each in lists for line in each):
        if needed.name != "fairsweep":
            assert needed.specifier.contains(pins[needed.name.lower()], prereleases=True), needed
