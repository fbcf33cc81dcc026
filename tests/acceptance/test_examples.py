import json

import jsonschema
import pytest
import yaml

from tests.support.cli import document, fairsweep


def test_the_first_example_runs_with_no_key_and_its_controls_trip(tmp_path):
    assert fairsweep("init", cwd=tmp_path).returncode == 0
    done = fairsweep("run", "benchmark.yaml", "--json", cwd=tmp_path)
    result = document(done)
    assert (done.returncode, result["verdict"]) == (0, "PASS")
    assert result["tasks"] == {"planned": 192, "done": 192, "errored": 0, "pending": 0, "spared": 0}
    assert [control["tripped"] for control in result["controls"]] == [True] * 4
    rates = {(score["arm"], score["check"]): score["pass_rate"] for score in result["scores"]}
    assert 0 < rates["by-title", "right-answer"] < rates["by-text", "right-answer"] < 1
    jsonschema.validate(result, document(fairsweep("schema", "--result", cwd=tmp_path)))


def test_the_judged_example_takes_its_model_and_judge_from_the_environment(tmp_path, provider):
    def reply(body):
        sent = json.dumps(body["messages"])
        if "You answer a shop" in body["messages"][0]["content"]:
            return "Let me ask a colleague."
        return json.dumps({"explanation": "Read.", "score": int("free of charge" not in sent)})

    provider.script = reply
    fairsweep("init", "shop", "--example", "judged", cwd=tmp_path)
    environment = provider.environment | {"OPENAI_MODEL": "any"}
    done = fairsweep("run", "shop/benchmark.yaml", "--json", cwd=tmp_path, env=environment)
    result = document(done)
    assert (done.returncode, result["verdict"]) == (0, "MEASURED")
    assert result["controls"][0]["tripped"]
    assert provider.billed == 48 + 60


def test_init_writes_nothing_when_a_file_is_in_the_way(tmp_path):
    (tmp_path / "cases.jsonl").write_text("mine")
    done = fairsweep("init", cwd=tmp_path)
    assert done.returncode == 2 and "cases.jsonl" in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_validate_needs_no_key_and_gives_the_line_of_a_mistake(tmp_path):
    fairsweep("init", "--example", "judged", cwd=tmp_path)
    outline = document(fairsweep("validate", "benchmark.yaml", "--json", cwd=tmp_path))
    assert (outline["cases"], outline["tasks"], outline["warnings"]) == (12, 60, [])
    path = tmp_path / "benchmark.yaml"
    path.write_text(path.read_text().replace("reps:", "repz:"))
    done = fairsweep("validate", "benchmark.yaml", cwd=tmp_path)
    assert done.returncode == 2
    assert "benchmark.yaml: line 7, repz" in done.stderr and "`reps`" in done.stderr


def test_the_schema_describes_every_key_accepts_the_examples_and_refuses_a_typo(tmp_path):
    schema = document(fairsweep("schema", cwd=tmp_path))
    parts = [schema, *(schema["$defs"][name] for name in ("Arm", "Model", "Gate", "Control"))]
    assert all("description" in key for part in parts for key in part["properties"].values())
    for example in ("help-centre", "judged"):
        fairsweep("init", example, "--example", example, cwd=tmp_path)
        definition = yaml.safe_load((tmp_path / example / "benchmark.yaml").read_text())
        jsonschema.validate(definition, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(definition | {"repz": 2}, schema)
