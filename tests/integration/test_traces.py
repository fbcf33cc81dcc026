"""Importing traces that pydantic-ai's instrumentation really wrote."""

import base64
import gzip
import json
import re

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings

import fairsweep
from fairsweep.traces.genai import Skip
from fairsweep.traces.importing import import_traces
from fairsweep_definitions.errors import InputError
from tests.support import cli
from tests.support.watching import Site

FLOOR = {"not_derivable": "Anything could be said."}


class Ticket(BaseModel):
    team: str


def reply(messages, info):
    """It calls the tool that the user names, and then says so."""
    said = messages[-1].parts[-1]
    if said.part_kind != "user-prompt":
        return ModelResponse([TextPart(f"The tool said {said.content}.")])
    if said.content == "crash":
        raise RuntimeError("down")
    if info.output_tools:
        return ModelResponse([ToolCallPart(info.output_tools[0].name, {"team": "billing"})])
    tool = said.content.split()[0]
    known = tool in [each.name for each in info.function_tools]
    return ModelResponse([ToolCallPart(tool, {"order": 7}) if known else TextPart("Hello.")])


def traced(*prompts, content=True, limit=None, chat=False, **options):
    """The lines of a Collector's file, with one span on each."""
    exporter = InMemorySpanExporter()
    tracer = TracerProvider(span_limits=SpanLimits(max_attribute_length=limit))
    tracer.add_span_processor(SimpleSpanProcessor(exporter))
    agent = Agent(FunctionModel(reply), name="desk", instructions="Be brief.", **options)
    agent.instrument = InstrumentationSettings(tracer_provider=tracer, include_content=content)

    @agent.tool_plain
    def refund(order: int) -> str:
        return "refunded"

    @agent.tool_plain
    async def delegate(order: int) -> str:
        return (await agent.run("refund it")).output

    history = None
    for prompt in prompts:
        try:
            run = agent.run_sync(prompt, message_history=history)
            history = run.all_messages() if chat else None
        except RuntimeError:
            assert prompt == "crash"
    spans = exporter.get_finished_spans()
    return [json.dumps(MessageToDict(encode_spans([span]))) + "\n" for span in spans]


def rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def imported(folder, lines, share=1, partial=False, warnings=None):
    """The counts, and each input's case and answer."""
    (file := folder / "traces.jsonl").write_text("".join(lines))
    warn = ([] if warnings is None else warnings).append
    result = import_traces([file], folder / "out", share=share, partial=partial, warn=warn)
    both = zip(rows(folder / "out/cases.jsonl"), rows(folder / "out/answers.jsonl"), strict=True)
    return result, {case["input"]: (case, answer) for case, answer in both}


def test_a_forbidden_call_fails_and_a_grown_file_buys_only_its_new_rulings(tmp_path, provider):
    definition = cli.write_definition(
        tmp_path,
        cases="out/cases.jsonl",
        arms={"live": {"replay": "out/answers.jsonl"}},
        models={"judge": provider.model("judge")},
        judge="judge",
        checks={
            "safe": {"type": "forbidden_tools", "names": ["refund"], "floor": FLOOR},
            "kind": {"type": "rubric", "criteria": "It is kind.", "floor": FLOOR},
        },
    )
    lines = traced("refund me", "hi") + traced("secret", content=False)
    (tmp_path / "t.jsonl").write_text("".join(lines))
    done = cli.fairsweep("import-traces", "t.jsonl", "--output", "out", cwd=tmp_path)
    (skipped,) = rows(tmp_path / "out/skipped.jsonl")
    assert "Wrote 2 traces" in done.stdout
    assert f"1 trace (recorded without its content): {skipped['id']}" in done.stdout
    fairsweep.run(definition, out=tmp_path / "run")
    assert provider.billed == 2

    _, traces = imported(tmp_path, lines + traced("delegate this"))
    fairsweep.run(definition, out=tmp_path / "run")
    assert provider.billed == 3
    exported = cli.fairsweep("export", "run", cwd=tmp_path).stdout.splitlines()
    passed = {r["case"]: r["passed"] for r in map(json.loads, exported) if r["check"] == "safe"}
    assert {text: passed[case["id"]] for text, (case, _) in traces.items()} == {
        "refund me": False,
        "hi": True,
        "delegate this": False,
    }


def test_a_traces_forbidden_call_is_in_every_view(tmp_path, spawn):
    _, traces = imported(tmp_path, traced("refund me", "hi"))
    case = traces["refund me"][0]["id"]
    definition = cli.write_definition(
        tmp_path,
        cases="out/cases.jsonl",
        arms={"live": {"replay": "out/answers.jsonl"}},
        checks={"safe": {"type": "forbidden_tools", "names": ["refund"], "floor": FLOOR}},
    )
    run = fairsweep.run(definition, out=tmp_path / "run").result["run"]
    shown = cli.fairsweep("show", "run", case, cwd=tmp_path).stdout
    cli.fairsweep("report", "run", "-o", "report.html", cwd=tmp_path)
    site = Site(spawn("dashboard", tmp_path / "run", "--port", 0))
    page = site.request(f"/runs/{run}/case?id={case}").text
    for text in (shown, (tmp_path / "report.html").read_text(), page):
        for words in (case, "refund me", "The tool said refunded.", "Forbidden tools were called"):
            assert words in text


def test_an_answer_has_its_calls_tokens_and_time(tmp_path):
    _, traces = imported(tmp_path, lines := traced("delegate this"))
    ((case, answer),) = traces.values()
    assert answer["output"] == "The tool said The tool said refunded.."
    outer, inner = answer["tool_calls"]
    assert (outer["name"], inner["name"]) == ("delegate", "refund")
    assert (inner["arguments"], inner["result"]) == ({"order": 7}, "refunded")
    tokens = re.findall(r'gen_ai.usage.input_tokens", "value": {"intValue": "(\d+)', "".join(lines))
    assert len(tokens) == 4 and answer["usage"]["input_tokens"] == sum(map(int, tokens))
    assert answer["latency_ms"] > outer["duration_ms"] > inner["duration_ms"]
    assert answer["messages"][0] == {"role": "system", "content": "Be brief."}
    assert case["metadata"]["agent"] == "desk"


def test_a_call_in_the_history_is_not_this_answers(tmp_path):
    case, answer = imported(tmp_path, traced("refund me", "thanks", chat=True))[1]["thanks"]
    assert [m["role"] for m in case["history"]] == ["user", "assistant", "tool", "assistant"]
    assert (answer["output"], answer["tool_calls"]) == ("Hello.", [])


def test_a_structured_answer_is_the_output(tmp_path):
    _, answer = imported(tmp_path, traced("route", output_type=Ticket))[1]["route"]
    assert (json.loads(answer["output"]), answer["tool_calls"]) == ({"team": "billing"}, [])


def test_what_cannot_be_scored_is_counted(tmp_path):
    unfinished, warnings = traced("refund me")[:-1], []
    lines = [*traced("hi", "crash"), *traced("long " * 50, limit=100), *unfinished, '{"resource']
    result, traces = imported(tmp_path, lines, warnings=warnings)
    assert list(traces) == ["hi"]
    assert result.skipped == {Skip.FAILED: 1, Skip.UNREADABLE: 1, Skip.UNFINISHED: 1}
    assert "last line is unfinished" in warnings[0]
    assert "refund me" in imported(tmp_path, unfinished, partial=True)[1]


def test_a_sample_only_grows(tmp_path):
    lines = traced(*map(str, range(60)))
    early = imported(tmp_path, lines[:80], 0.5)[1]
    half, most = (imported(tmp_path, lines, share)[1] for share in (0.5, 0.9))
    assert early.keys() <= half.keys() < most.keys()
    assert all(half[text] == early[text] for text in early)


def test_every_way_of_saving_gives_the_same_rows(tmp_path):
    lines = traced("refund me")
    imported(tmp_path, lines)
    wanted = (tmp_path / "out/answers.jsonl").read_bytes()

    def hexadecimal(match):
        return f'Id": "{base64.b64decode(match[1]).hex().upper()}"'

    text = re.sub(r'Id": "([\w+/]+=+)"', hexadecimal, "".join(reversed(lines)))
    spans = [each for line in lines for each in json.loads(line)["resourceSpans"]]
    saved = {
        "twice.jsonl": (text + "\n" + text).replace("\n", "\r\n").encode("utf-8-sig"),
        "pretty.json": json.dumps({"resourceSpans": spans}, indent=2).encode("utf-16"),
        "list.json": json.dumps(list(map(json.loads, lines))).encode(),
        "packed.json.gz": gzip.compress(text.encode()),
    }
    for name, content in saved.items():
        (tmp_path / name).write_bytes(content)
        import_traces([tmp_path / name], tmp_path / "out", share=1, partial=False, warn=print)
        assert (tmp_path / "out/answers.jsonl").read_bytes() == wanted, name


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"name": "chat"}\n', "traces.jsonl.*line 3.*no `resourceSpans`"),
        ("{oops\n", "traces.jsonl.*line 3.*not valid JSON"),
        ('{"resourceSpans": [{"scopeSpans": [{"spans": [{}]}]}]}\n', "line 3.*traceId"),
    ],
)
def test_a_wrong_file_is_refused_and_the_last_import_stays(tmp_path, line, said):
    imported(tmp_path, lines := traced("hi"))
    with pytest.raises(InputError, match=said):
        imported(tmp_path, [*lines, line])
    assert len(rows(tmp_path / "out/cases.jsonl")) == 1


def test_it_never_writes_over_a_users_own_cases(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/cases.jsonl").write_text("mine")
    with pytest.raises(InputError, match="not from an import"):
        imported(tmp_path, traced("hi"))
    assert (tmp_path / "out/cases.jsonl").read_text() == "mine"
