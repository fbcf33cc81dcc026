"""Several benchmarks as one run."""

import csv
import io
import json

import jsonschema
import pytest

import fairsweep as api
from fairsweep.dashboard.reduction import results_html
from fairsweep.dashboard.runs import Runs
from fairsweep.reports.render import write_reports
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.json_schema import definition_schema
from fairsweep_definitions.planning.prepare import prepare
from tests.support.cli import document, fairsweep, sums, write_definition
from tests.support.sweeps import EXACT, RUBRIC

AGENT = """
def right(request):
    return str(int(request.input.split()[2]) + 1000)

def odd(request):
    return right(request) if int(request.input.split()[2]) % 2 else "no"
"""
ARMS = {"odd": {"python": "agent:odd"}, "right": {"python": "agent:right"}}


def member(cases=20, **more):
    return {"cases": sums(cases), "checks": {"correct": EXACT}, **more}


def write_suite(folder, benchmarks, arms=ARMS, **more):
    (folder / "agent.py").write_text(AGENT)
    return write_definition(folder, "suite.yaml", benchmarks=benchmarks, arms=arms, **more)


def run(folder, benchmarks, out="out", **more):
    return api.run(write_suite(folder, benchmarks, **more), out=folder / out, quiet=True)


def write_own_folder(folder):
    """Its check has the module name of the suite's agent, and passes everything."""
    (folder / "own").mkdir()
    (folder / "own" / "agent.py").write_text("def passes(case, answer):\n    return True\n")
    checks = {"correct": EXACT, "kind": EXACT | {"type": "python", "function": "agent:passes"}}
    arms = {"mine": {"constant": "1"}, "lent": {"shuffle": "mine"}}
    arms["lent"]["control"] = {"must": "fail", "checks": ["correct"], "rate": 0.2}
    write_definition(folder / "own", cases=sums(10), reps=2, checks=checks, arms=arms)
    return {"path": "own/benchmark.yaml", "weight": 3, "check": "kind"}


def test_each_member_keeps_its_own_folder_reps_and_controls_and_is_weighted(tmp_path):
    result = run(tmp_path, {"plain": member(80), "own": write_own_folder(tmp_path)}).result
    assert result["tasks"]["done"] == 2 * 80 + 2 * 2 * 10 + 10
    assert [(row["benchmark"], row["tripped"]) for row in result["controls"]] == [("own", True)]
    assert {row["benchmark"] for row in result["scores"]} == {"plain", "own"}
    scores = [(row["arm"], row["score"]) for row in result["overall"]]
    assert scores == [("right", 1), ("odd", (0.5 + 3) / 4)]
    pair = result["pairs"][0]
    assert (pair["check"], pair["wins"], pair["delta"]) == ("overall", 40, 0.125)


def test_a_new_benchmark_buys_only_itself_and_a_changed_one_is_named(tmp_path, provider):
    models = {"adder": provider.model(), "judge": provider.model("judge")}
    paid = {"arms": {"solver": {"model": "adder"}}, "models": models, "judge": "judge"}
    run(tmp_path, {"a": member(4)}, **paid)
    judged = member(3) | {"checks": {"sound": RUBRIC}}
    result = run(tmp_path, {"b": judged, "a": member(4)}, **paid).result
    assert (provider.by_model["adder"], provider.by_model["judge"]) == (7, 3)
    costs = [each["result"]["cost"]["total_usd"] for each in result["benchmarks"]]
    assert sum(costs) == pytest.approx(provider.bill_usd)
    with pytest.raises(InputError, match=r"Changed: arm a/solver \(system; 4 answers\)"):
        run(tmp_path, {"b": judged, "a": member(4, system="Be brief.")}, **paid)


def test_a_void_member_is_not_bought_and_withholds_only_the_overall_score(tmp_path):
    leaks = {"gold": {"oracle": True, "control": {"must": "fail", "rate": 0.1}}}
    found = run(tmp_path, {"bad": member(arms=leaks), "good": member()})
    bad, good = (each["result"] for each in found.result["benchmarks"])
    assert (found.exit_code, found.result["stop_cause"], found.result["overall"]) == (
        12,
        "void",
        [],
    )
    assert (bad["verdict"], bad["tasks"]["done"]) == ("VOID", 20)
    assert (good["verdict"], good["pairs"][0]["outcome"]) == ("MEASURED", "better")


def test_a_suites_export_replays_by_benchmark_though_the_ids_are_shared(tmp_path):
    other = [case | {"input": "What is 1 + 1000?", "expected": "1001"} for case in sums(4)]
    benchmarks = {"a": member(4), "b": member() | {"cases": other}}
    rows = run(tmp_path, benchmarks, arms={"odd": ARMS["odd"]}).rows()
    kept = ({key: row[key] for key in ("benchmark", "case", "output")} for row in rows)
    (tmp_path / "said.jsonl").write_text("\n".join(map(json.dumps, kept)))
    again = run(tmp_path, benchmarks, out="again", arms={"said": {"replay": "said.jsonl"}})
    assert [row["mean"] for row in again.result["scores"]] == [0.5, 1]


def test_a_members_own_notify_is_said_to_be_unused(tmp_path):
    suite = write_suite(tmp_path, {"a": member(notify={"command": ["true"]})})
    assert any("a: Its notify is not used" in each for each in prepare(suite).plan.warnings)


def test_a_suites_holdout_is_set_aside_in_each_benchmark_and_its_openings_counted(tmp_path):
    suite = write_suite(tmp_path, {"a": member(), "b": member()}, holdout=0.5)
    rest = api.run(suite, out=tmp_path / "rest", quiet=True).result
    held = api.run(suite, out=tmp_path / "held", quiet=True, holdout=True).result
    assert rest["provenance"]["cases"] + held["provenance"]["cases"] == 40
    assert any("holdout" in warning or "held" in warning for warning in held["warnings"])


def test_the_schema_for_editors_knows_a_suite():
    suite = {"name": "s", "arms": ARMS, "benchmarks": {"a": "a.yaml", "b": member(weight=2)}}
    validator = jsonschema.Draft202012Validator(definition_schema())
    assert validator.is_valid(suite)
    assert not validator.is_valid(suite | {"benchmarks": {"a": {"weight": 0}}})


def test_a_plain_run_names_the_cheapest_arm_that_could_be_the_best(tmp_path, provider):
    prices = {"dear": 10, "cheap": 2, "wrong": 1}
    provider.script = lambda body: "no" if body["model"] == "wrong" else None
    models = {n: provider.model(n, price={"input": p, "output": p}) for n, p in prices.items()}
    arms = {name: {"model": name} for name in prices}
    plain = {"name": "plain", "models": models, "arms": arms, **member(12)}
    result = api.run(plain, out=tmp_path / "out", quiet=True).result
    assert {row["arm"] for row in result["overall"] if row["could_be_best"]} == {"dear", "cheap"}
    assert result["best_buy"] == "cheap"
    assert "The best buy is cheap, the cheapest of them" in " ".join(result["conclusions"])


def test_the_commands_read_a_suite(tmp_path, monkeypatch):
    def command(*words):
        return fairsweep(*words, cwd=tmp_path)

    monkeypatch.chdir(tmp_path)
    run(tmp_path, {"a": member(8), "b": member(12)}, out="before")
    run(tmp_path, {"a": member(8), "b": member(12)}, arms={"right": ARMS["odd"]})
    assert document(command("validate", "suite.yaml", "--json"))["tasks"] == 20
    estimate = document(command("estimate", "suite.yaml", "--pilot", "2", "--json"))
    assert (estimate["tasks"], estimate["pilot"]["cases"]) == (20, 4)
    arms = document(command("status", "out", "--json"))["arms"]
    assert {arm["arm"]: arm["done"] for arm in arms} == {"a/right": 8, "b/right": 12}
    assert document(command("show", "out", "b/sum-11", "--json"))["case"]["expected"] == "1011"
    assert "as in out/a" in command("show", "out", "sum-1").stderr
    rows = csv.DictReader(io.StringIO(command("export", "out", "--format", "csv").stdout))
    assert [row["benchmark"] for row in rows] == ["a"] * 8 + ["b"] * 12
    compared = command("compare", "before", "out", "--json", "--fail-on-regression")
    outcomes = [each["pairs"][0]["outcome"] for each in document(compared)["benchmarks"].values()]
    assert (compared.returncode, outcomes) == (9, ["underpowered", "worse"])
    files = {form: tmp_path / f"report.{form}" for form in ("text", "md", "html", "junit", "pdf")}
    write_reports("before", files)
    assert "right is the best overall" in files["md"].read_text()
    shown = Runs(None, "before")
    assert shown.find(f"{shown.only}/b").status["tasks"]["done"] == 24
    assert shown.find(f"{shown.only}/..") is None
    assert f'href="/runs/{shown.only}%2Fb"' in results_html("before", shown.only)


@pytest.mark.parametrize(
    ("benchmarks", "more", "message"),
    [
        ({}, {}, r"suite.yaml.*benchmarks.*1 to 100"),
        ({"../a": member()}, {}, "cannot name a benchmark"),
        ({"a": "absent.yaml"}, {}, r"suite.yaml.*benchmarks\.a.*no file or folder"),
        ({"a": "suite.yaml"}, {}, "cannot hold a suite"),
        ({"a": member(weight=0)}, {}, r"benchmarks\.a\.weight"),
        ({"a": member(check="corect")}, {}, r"(?s)benchmarks\.a\.check.*correct"),
        ({"a": member(reps=0)}, {}, r"line \d+, benchmarks\.a\.reps"),
        ({"a": member(cluster="x")}, {}, r"line \d+, benchmarks\.a\.cluster"),
        ({"a": member()}, {"checks": {}}, "its own `checks`"),
        ({"a": member()}, {"arms": {"x": {"model": "y"}}}, r"arms\.x\.model.*the benchmark a"),
        (
            {name: member(models={"judge": {"model": name}}) for name in "ab"},
            {},
            r"benchmarks\.b\.models\.judge.*different model",
        ),
    ],
)
def test_a_mistake_is_placed(tmp_path, benchmarks, more, message):
    with pytest.raises(InputError, match=message):
        prepare(write_suite(tmp_path, benchmarks, **more))
