"""Anthropic's message batches. They take no label, so ours is at the start of each row's id."""

from collections.abc import Collection, Sequence
from typing import IO

from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_workers.gateway.batches.base import (
    BatchApi,
    Row,
    RowResult,
    Search,
    Snapshot,
    seconds_of,
    whole_number,
    with_body,
)
from fairsweep_workers.gateway.protocols.base import Json
from fairsweep_workers.gateway.usage import as_mapping

# A row's error names only its type. Any other is the server's own.
_HTTP_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


class AnthropicBatches(BatchApi):
    collection = "messages/batches"
    after_field = "after_id"

    async def create(self, label: str, rows: Sequence[Row], files: Sequence[str]) -> str:
        requests = b",".join(
            with_body({"custom_id": row.custom_id}, "params", _unstreamed(row.body)) for row in rows
        )
        return await self._created(self.collection, b'{"requests":[%s]}' % requests)

    def read_batch(self, document: Json) -> Snapshot:
        state = str(document.get("processing_status") or "")
        counts = as_mapping(document.get("request_counts"))
        return Snapshot(
            id=str(document.get("id")),
            state=state,
            has_ended=state == "ended",
            rows=sum(map(whole_number, counts.values())),
            succeeded=whole_number(counts.get("succeeded")),
            failed=whole_number(counts.get("errored")),
            created_at=seconds_of(document.get("created_at")),
        )

    def read_row(self, document: Json) -> RowResult:
        custom_id, result = str(document.get("custom_id")), as_mapping(document.get("result"))
        if result.get("type") == "succeeded":
            return RowResult(custom_id, 200, result.get("message"))
        if result.get("type") != "errored":
            return RowResult(custom_id)
        body = as_mapping(result.get("error"))
        kind = str(as_mapping(body.get("error")).get("type"))
        return RowResult(custom_id, _HTTP_STATUSES.get(kind, 500), body)

    async def download(self, batch: Snapshot, file: IO[bytes]) -> None:
        # The batch's `results_url` is not followed, since the key goes only to the model's address.
        await self._copy(f"{self._path(batch.id)}/results", file)

    async def find(self, label: str, rows: int, sent_at: float, others: Collection[str]) -> Search:
        """Any batch of the same size and time is a suspect, until its results show whose it is."""
        suspects = []
        async for batch in self._created_around(sent_at):
            if batch.rows != rows or batch.id in others:
                continue
            if not batch.has_ended:
                suspects.append(batch.id)
            elif await self._has_rows_of(batch, label):
                return Search(batch.id)
        return Search(suspects=suspects)

    async def _has_rows_of(self, batch: Snapshot, label: str) -> bool:
        async with self._request("GET", f"{self._path(batch.id)}/results") as response:
            first_row = b""
            while b"\n" not in first_row and (chunk := await response.content.readany()):
                first_row += chunk
        return f'"{label}-'.encode() in first_row


def _unstreamed(body: bytes) -> bytes:
    """A direct call with a long cap must be streamed, and a row must not be."""
    if b'"stream":true' not in body:
        return body
    return dumps({name: value for name, value in loads(body).items() if name != "stream"})
