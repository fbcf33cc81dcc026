"""Gemini's batches, with their rows and results inline."""

from collections.abc import AsyncIterator, Sequence
from typing import IO

from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.errors.limits import MEGABYTE
from fairsweep_workers.gateway.batches.base import (
    BatchApi,
    Row,
    RowResult,
    Snapshot,
    seconds_of,
    whole_number,
    with_body,
)
from fairsweep_workers.gateway.protocols.base import Json
from fairsweep_workers.gateway.usage import as_mapping, mappings_in

_ENDINGS = ("succeeded", "failed", "cancelled", "expired")
# An error inside a batch has one of gRPC's codes. Any other is the server's own.
_HTTP_STATUSES = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 11: 400, 16: 401}
_CANCELLED = 1


class GeminiBatches(BatchApi):
    most_bytes = 15 * MEGABYTE
    cancel_ending = ":cancel"

    async def create(self, label: str, rows: Sequence[Row], files: Sequence[str]) -> str:
        requests = b",".join(
            with_body({"metadata": {"key": row.custom_id}}, "request", row.body) for row in rows
        )
        source = b'{"requests":{"requests":[%s]}}' % requests
        body = b'{"batch":%s}' % with_body({"displayName": label}, "inputConfig", source)
        path = self._protocol.address({}, self._model, ":batchGenerateContent")
        return await self._created(path, body, "name")

    def read_batch(self, document: Json) -> Snapshot:
        facts = as_mapping(document.get("metadata"))
        state = str(facts.get("state") or "").rpartition("_STATE_")[2].lower()
        counts = as_mapping(facts.get("batchStats"))
        output = as_mapping(document.get("response") or facts.get("output"))
        inline = mappings_in(as_mapping(output.get("inlinedResponses")).get("inlinedResponses"))
        succeeded = whole_number(counts.get("successfulRequestCount"))
        error = as_mapping(document.get("error")) or {"message": "the batch failed"}
        is_refused = state == "failed" and not (inline or succeeded)
        return Snapshot(
            id=str(document.get("name")),
            state=state,
            has_ended=state in _ENDINGS,
            rows=whole_number(counts.get("requestCount")),
            succeeded=succeeded,
            failed=whole_number(counts.get("failedRequestCount")),
            created_at=seconds_of(facts.get("createTime")),
            label=facts.get("displayName"),
            inline=inline,
            refusal=self.reply_of(_http_status(error), {"error": error}) if is_refused else None,
            keeps_results=state == "succeeded",
        )

    def read_row(self, document: Json) -> RowResult:
        custom_id = str(as_mapping(document.get("metadata")).get("key"))
        if not (error := as_mapping(document.get("error"))):
            return RowResult(custom_id, 200, document.get("response"))
        if error.get("code") == _CANCELLED:
            return RowResult(custom_id)
        return RowResult(custom_id, _http_status(error), {"error": error})

    async def download(self, batch: Snapshot, file: IO[bytes]) -> None:
        file.writelines(dumps(row) + b"\n" for row in batch.inline)

    async def _created_around(self, sent_at: float) -> AsyncIterator[Snapshot]:
        """The list has no stated order, so all of it is read."""
        query = {"pageSize": "100"}
        while True:
            page = await self._json("GET", self.collection, query=query)
            for document in mappings_in(page.get("operations")):
                yield self.read_batch(document)
            if not page.get("nextPageToken"):
                return
            query["pageToken"] = str(page["nextPageToken"])

    def _path(self, batch_id: str) -> str:
        return super()._path(batch_id.removeprefix("batches/"))


def _http_status(error: Json) -> int:
    code = whole_number(error.get("code"))
    return code if 400 <= code < 600 else _HTTP_STATUSES.get(code, 500)
