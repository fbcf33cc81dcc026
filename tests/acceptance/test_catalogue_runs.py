import json

from tests.support.cli import document, fairsweep, sums, write_definition

FLOOR = {"floor": {"not_derivable": "Free text."}}


def run(folder, *arguments, **definition):
    path = write_definition(folder, **definition)
    done = fairsweep("run", path, "--out", "out", "--json", *arguments, cwd=folder)
    return done.returncode, document(done)


def means(result):
    return {(row["arm"], row["check"]): row["mean"] for row in result["scores"]}


def test_a_preset_is_paired_at_its_root_and_each_leaf_and_shared_leaves_are_bought_once(
    tmp_path, provider
):
    code, result = run(
        tmp_path,
        cases=[case | {"context": ["Sums are exact."]} for case in sums(2)],
        reps=3,
        models={"adder": provider.model(), "grader": provider.model("judge")},
        judge="grader",
        arms={"a": {"model": "adder"}, "b": {"model": "adder", "system": "Add."}},
        checks={"rag": {"preset": "rag-quality"}, "fluent": {"type": "fluency"}},
    )
    assert (code, result["verdict"]) == (0, "PASS")
    paired = {pair["check"] for pair in result["pairs"]}
    assert paired == {row["check"] for row in result["scores"]}
    assert {"rag", "rag/f1_score", "rag/groundedness/claim_support"} < paired
    assert provider.by_model["judge"] == 2 * 3 * 2 * 9


def test_telemetry_and_stability_come_from_the_gateway_and_the_reducer(tmp_path, provider):
    code, result = run(
        tmp_path,
        cases=sums(2),
        reps=2,
        models={"adder": provider.model(), "wrong": provider.model("wrong")},
        arms={"a": {"model": "adder", "system": "Add."}, "b": {"model": "wrong"}},
        checks={
            "correct": {"type": "exact", **FLOOR},
            "telemetry": {"preset": "telemetry"},
            "steady": {"preset": "stochastic-stability"},
        },
    )
    found = means(result)
    assert (found["a", "telemetry"], found["a", "telemetry/cost"]) == (1, 1)
    assert (found["a", "steady"], found["b", "steady"]) == (1, 0.5)
    assert (code, provider.billed) == (9, 8)


def test_judge_quality_tests_a_runs_own_judge(tmp_path, provider):
    def script(body):
        approves = "What is 0 +" not in body["messages"][-1]["content"]
        return json.dumps({"explanation": "As scripted.", "score": int(approves)})

    provider.script = script
    code, result = run(
        tmp_path,
        cases=[case | {"label": "pass"} for case in sums(4)],
        models={"first": provider.model("judge"), "second": provider.model("other-judge")},
        judge="first",
        arms={"a": {"constant": "Hello."}},
        checks={
            "fluent": {"type": "fluency"},
            "judge": {"preset": "judge-quality", "of": "fluent", "judges": ["second"]},
        },
    )
    found = means(result)
    assert (found["a", "judge/judge_agreement"], found["a", "judge/judge_drift"]) == (1, 1)
    assert found["a", "judge/calibration_accuracy"] == 0.75
    assert (code, provider.by_model) == (9, {"judge": 8, "other-judge": 4})
