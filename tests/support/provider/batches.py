"""The three batch APIs, added to a stand-in provider. Their rows go on its bill at half price."""

import inspect
import json
import random
import re
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from types import SimpleNamespace

from aiohttp import web

from tests.support.provider import gemini, messages
from tests.support.provider.common import error
from tests.support.provider.server import PROTOCOLS

_CUSTOM_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_HEADERS = SimpleNamespace(headers={"anthropic-version": "2023-06-01"})
_GRPC_CODES = {400: 3, 401: 16, 404: 5, 429: 8}
_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error"}
_PAGE = 2


@dataclass
class Job:
    """A batch. `results` maps a row's id to (status, body). A row that is not there never ran."""

    id: str
    protocol: object
    rows: dict
    label: object = None
    fields: dict = field(default_factory=dict)
    created_at: float = field(default_factory=time.time)
    ending: str = ""
    results: dict = field(default_factory=dict)
    is_cancelling: bool = False

    @property
    def succeeded(self):
        return sum(status == 200 for status, _ in self.results.values())

    def shuffled(self):
        return random.Random(self.id).sample(list(self.rows), len(self.rows))

    @property
    def created(self):
        return datetime.fromtimestamp(self.created_at, UTC).isoformat()


class Batches:
    """A provider's batches. One ends when it is first looked at, unless it is `held`.

    The provider's `script` answers each row, and an aiohttp response from it is that row's error.
    Only the first `finishes(job)` rows run, and the batch then expires or is cancelled. OpenAI's
    queue takes `queue_rows`. `before` and `after` are given each step's name and may be async, or
    return a response to send in its place. Lists come two to a page, and results in any order.
    """

    def __init__(self, provider):
        self.provider, self.jobs, self.files, self.steps = provider, {}, {}, []
        self.held, self.queue_rows = False, None
        self.finishes = lambda job: len(job.rows)
        self.before = self.after = lambda step: None
        routes = {
            "POST /v1/files": ("upload", self._upload),
            "GET /v1/files": ("list_files", self._list_files),
            "GET /v1/files/[^/]+": ("file", self._file),
            "GET /v1/files/[^/]+/content": ("download", self._content),
            "DELETE /v1/files/[^/]+": ("delete", self._delete),
            "POST /v1/batches": ("create", self._create_openai),
            "POST /v1/messages/batches": ("create", self._create_anthropic),
            "POST /v1(beta)?/models/.+:batchGenerateContent": ("create", self._create_gemini),
            "GET /v1(beta|/messages)?/batches": ("list", self._list),
            "GET /v1(beta|/messages)?/batches/[^/]+": ("poll", self._poll),
            "POST /v1(beta|/messages)?/batches/[^/]+[/:]cancel": ("cancel", self._cancel),
            "GET /v1/messages/batches/[^/]+/results": ("download", self._results),
        }
        provider.routes |= {pattern: self._step(*route) for pattern, route in routes.items()}

    @property
    def sizes(self):
        return [len(job.rows) for job in self.jobs.values()]

    def _step(self, name, handler):
        async def handle(request):
            if (instead := await _awaited(self.before(name))) is not None:
                return instead
            self.steps.append(name)
            response = await handler(request.clone(client_max_size=2**28))
            instead = await _awaited(self.after(name))
            return response if instead is None else instead

        return handle

    def add(self, protocol, rows, label=None, **fields):
        job = Job(f"batch_{len(self.jobs)}", protocol, rows, label, fields)
        self.jobs[job.id] = job
        return job

    def _store(self, content, filename, purpose):
        # Never a count: a restored run deletes the files that an earlier provider numbered.
        name = f"file-{uuid.uuid4().hex}"
        facts = {"id": name, "object": "file", "bytes": len(content), "created_at": 1}
        facts |= {"filename": filename, "purpose": purpose, "status": "processed"}
        self.files[name] = (facts, content)
        return facts

    async def _upload(self, request):
        form = await request.post()
        with form["file"].file as file:
            content, filename = file.read(), form["file"].filename
        if form["purpose"] != "batch" or not filename.endswith(".jsonl"):
            return error(400, "invalid_request_error", message="Invalid file format for Batch API.")
        facts = self._store(content, filename, "batch")
        if "api-key" in request.headers:
            facts["status"] = "pending"
        return web.json_response(facts)

    async def _file(self, request):
        """Azure's files go through these states, here by one for each look."""
        facts = self.files[request.path.split("/")[3]][0]
        facts["status"] = {"pending": "running"}.get(facts["status"], "processed")
        return web.json_response(facts)

    async def _list_files(self, request):
        wanted = request.query.get("purpose")
        files = [facts for facts, _ in self.files.values() if wanted in (None, facts["purpose"])]
        return _page(files[::-1], request.query.get("after"))

    async def _content(self, request):
        file = self.files.get(request.path.split("/")[3])
        return web.Response(body=file[1]) if file else error(404, "not_found")

    async def _delete(self, request):
        if not self.files.pop(name := request.path.split("/")[3], None):
            return error(404, "not_found")
        return web.json_response({"id": name, "object": "file", "deleted": True})

    async def _create_openai(self, request):
        asked = await request.json()
        if asked["input_file_id"] not in self.files or asked["completion_window"] != "24h":
            return error(400, "invalid_request_error")
        if self.files[asked["input_file_id"]][0]["status"] != "processed":
            return error(400, "invalidPayload", message="The file is not in a processed state.")
        lines = [json.loads(line) for line in self.files[asked["input_file_id"]][1].splitlines()]
        rows = {line["custom_id"]: line["body"] for line in lines}
        queued = len(rows) + sum(len(job.rows) for job in self.jobs.values() if not job.ending)
        job = self.add(PROTOCOLS[asked["endpoint"].removeprefix("/v1")], rows, **asked)
        problems = {
            "duplicate_custom_id": len(rows) < len(lines),
            "mismatched_model": len({body["model"] for body in rows.values()}) > 1,
            "invalid_url": any(line["url"] != asked["endpoint"] for line in lines),
            "token_limit_exceeded": self.queue_rows and queued > self.queue_rows,
        }
        taken = self._described(job, request)
        if code := next((code for code, holds in problems.items() if holds), None):
            job.ending, job.fields["errors"] = "failed", {"data": [{"code": code, "message": code}]}
        return web.json_response(taken | {"status": "validating"})

    async def _create_anthropic(self, request):
        asked = (await request.json())["requests"]
        rows = {row["custom_id"]: row["params"] for row in asked}
        is_sound = len(rows) == len(asked) and all(map(_CUSTOM_ID.fullmatch, rows))
        is_streamed = any(body.get("stream") for body in rows.values())
        if not is_sound or is_streamed or "anthropic-version" not in request.headers:
            return messages.error(400, "invalid_request_error", "requests: invalid")
        return web.json_response(self._described(self.add(messages, rows), request))

    async def _create_gemini(self, request):
        asked, model = (await request.json())["batch"], re.search("models/(.+):", request.path)[1]
        rows = {
            json.dumps(row["metadata"]): row["request"] | {"model": model}
            for row in asked["inputConfig"]["requests"]["requests"]
        }
        # Gemini reads the whole request at once, so one bad row refuses them all.
        for body in rows.values():
            if (refusal := gemini.refuse(request, body)) is not None:
                return refusal
        job = self.add(gemini, rows, asked.get("displayName"), model=f"models/{model}")
        return web.json_response(self._described(job, request))

    def _job(self, request):
        return self.jobs.get(re.search(r"batches/(\w+)", request.path)[1])

    async def _list(self, request):
        own = messages if "messages" in request.path else None
        # Google's list can be at the same path as OpenAI's.
        if "x-goog-api-key" in request.headers or "pageSize" in request.query:
            own = gemini
        jobs = [
            job
            for job in reversed(self.jobs.values())
            if job.protocol is own or (own is None and job.protocol not in (gemini, messages))
        ]
        for job in jobs:
            await self._advance(job)
        listed, query = [self._described(job, request) for job in jobs], request.query
        if own is not gemini:
            return _page(listed, query.get("after_id" if own else "after"))
        start = int(query.get("pageToken", 0))
        more = {"nextPageToken": str(start + _PAGE)} if listed[start + _PAGE :] else {}
        page = listed[start : start + _PAGE]
        return web.json_response({"operations": page} | more if page else {})

    async def _poll(self, request):
        if not (job := self._job(request)):
            return error(404, "not_found")
        await self._advance(job)
        return web.json_response(self._described(job, request))

    async def _cancel(self, request):
        if (job := self._job(request)).ending:
            return error(409, "conflict")
        job.is_cancelling = True
        return web.json_response({} if job.protocol is gemini else self._described(job, request))

    async def _advance(self, job):
        if job.ending or (self.held and not job.is_cancelling):
            return
        for name in list(job.rows)[: self.finishes(job)]:
            job.results[name] = await self._run(job.protocol, job.rows[name])
        is_whole = len(job.results) == len(job.rows)
        job.ending = "cancelled" if job.is_cancelling else "completed" if is_whole else "expired"
        if job.protocol not in (gemini, messages):
            lines = [_openai_row(name, job.results.get(name), job) for name in job.shuffled()]
            for name, is_good in (("output_file_id", True), ("error_file_id", False)):
                if some := [line for line, good in lines if good == is_good]:
                    job.fields[name] = self._store(_jsonl(some), "out.jsonl", "batch_output")["id"]

    async def _run(self, protocol, body):
        provider = self.provider
        scripted = protocol.refuse(_HEADERS, body)
        if scripted is None and provider.script:
            scripted = await _awaited(provider.script(body))
        if isinstance(scripted, web.Response):
            return scripted.status, json.loads(scripted.body)
        before = provider.bill_usd
        used = provider.charge(body)
        provider.rebate_usd += (provider.bill_usd - before) / 2
        provider.counts["batched"] += 1
        reply = protocol.whole(body, provider.say(body, scripted), used)
        if protocol is messages:
            reply["usage"]["service_tier"] = "batch"
        return 200, reply

    async def _results(self, request):
        if not (job := self._job(request)) or not job.ending:
            return messages.error(404, "not_found_error", "No results.")
        rows = ({"custom_id": name, "result": _anthropic_row(name, job)} for name in job.shuffled())
        return web.Response(body=_jsonl(rows), content_type="application/binary")

    def _described(self, job, request):
        if job.protocol is gemini:
            return _gemini_batch(job)
        failed = len(job.results) - job.succeeded
        if job.protocol is messages:
            rest = {"cancelled": "canceled", "": "processing"}.get(job.ending, "expired")
            counts = dict.fromkeys(("processing", "canceled", "expired"), 0)
            counts |= {"succeeded": job.succeeded, "errored": failed}
            state = "ended" if job.ending else "canceling" if job.is_cancelling else "in_progress"
            results = f"{request.url.origin()}/v1/messages/batches/{job.id}/results"
            return {
                "id": job.id,
                "type": "message_batch",
                "processing_status": state,
                "request_counts": counts | {rest: len(job.rows) - len(job.results)},
                "created_at": job.created,
                "expires_at": job.created,
                "results_url": results if job.ending else None,
            }
        return job.fields | {
            "id": job.id,
            "object": "batch",
            "status": job.ending or ("cancelling" if job.is_cancelling else "in_progress"),
            "created_at": int(job.created_at),
            "request_counts": {
                "total": len(job.rows),
                "completed": job.succeeded,
                "failed": failed,
            },
        }


def _openai_row(name, result, job):
    line = {"id": f"batch_req_{name}", "custom_id": name, "response": None, "error": None}
    if result is None:
        return line | {"error": {"code": f"batch_{job.ending}", "message": "Not run."}}, False
    status, body = result
    return line | {"response": {"status_code": status, "body": body}}, status == 200


def _anthropic_row(name, job):
    if name not in job.results:
        return {"type": "canceled" if job.ending == "cancelled" else "expired"}
    status, body = job.results[name]
    if status == 200:
        return {"type": "succeeded", "message": body}
    cause = {"type": _ERROR_TYPES.get(status, "api_error"), "message": body["error"]["message"]}
    return {"type": "errored", "error": {"type": "error", "error": cause}}


def _gemini_batch(job):
    """One that expires, or is cancelled, has no results, whatever had finished."""
    state = {"completed": "succeeded", "": "running"}.get(job.ending, job.ending)
    counts = {"requestCount": len(job.rows), "successfulRequestCount": job.succeeded}
    counts["failedRequestCount"] = len(job.results) - job.succeeded
    facts = job.fields | {"displayName": job.label, "createTime": job.created}
    facts["state"] = f"BATCH_STATE_{state.upper()}"
    facts["batchStats"] = {name: str(count) for name, count in counts.items() if count}
    batch = {"name": f"batches/{job.id}", "metadata": facts}
    if job.ending == "completed":
        rows = [_gemini_row(name, *job.results[name]) for name in job.rows]
        batch["response"] = facts["output"] = {"inlinedResponses": {"inlinedResponses": rows}}
    return batch | ({"done": True} if job.ending else {})


def _gemini_row(name, status, body):
    if status == 200:
        return {"metadata": json.loads(name), "response": body}
    cause = {"code": _GRPC_CODES.get(status, 13), "message": body["error"]["message"]}
    return {"metadata": json.loads(name), "error": cause}


def _page(items, after):
    start = [item["id"] for item in items].index(after) + 1 if after else 0
    page, has_more = items[start : start + _PAGE], bool(items[start + _PAGE :])
    ends = {"first_id": page[0]["id"], "last_id": page[-1]["id"]} if page else {}
    return web.json_response({"object": "list", "data": page, "has_more": has_more} | ends)


def _jsonl(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


async def _awaited(value):
    return await value if inspect.isawaitable(value) else value
