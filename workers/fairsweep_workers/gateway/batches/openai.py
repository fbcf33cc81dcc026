"""OpenAI's batches, whose rows and results travel in files. Its imitators speak the same."""

import asyncio
import io
from collections.abc import Sequence
from typing import IO
from urllib.parse import quote

import aiohttp

from fairsweep_definitions.data.encoding import dumps
from fairsweep_workers.gateway.batches.base import (
    BatchApi,
    BatchError,
    Row,
    RowResult,
    Snapshot,
    seconds_of,
    whole_number,
    with_body,
)
from fairsweep_workers.gateway.protocols.base import Json
from fairsweep_workers.gateway.replies import Reply
from fairsweep_workers.gateway.usage import as_mapping, mappings_in

_ENDINGS = ("completed", "failed", "expired", "cancelled")
_NEVER_RAN = ("batch_expired", "batch_cancelled")
_QUEUE_IS_FULL = "token_limit_exceeded"
_MOST_LOOKS_AT_A_FILE, _LONGEST_PAUSE_S = 120, 5


class OpenAiBatches(BatchApi):
    @property
    def _endpoint(self) -> str:
        return f"/v1/{self._protocol.endings[0]}"

    async def upload(self, label: str, rows: Sequence[Row]) -> list[str]:
        content, shared = io.BytesIO(), {"method": "POST", "url": self._endpoint}
        for row in rows:
            content.write(with_body({"custom_id": row.custom_id, **shared}, "body", row.body))
            content.write(b"\n")
        content.seek(0)
        form = aiohttp.FormData({"purpose": "batch"})
        form.add_field("file", content, filename=_file_name(label))
        name = await self._created("files", form)
        if self._model.key_header == "api-key":
            await self._until_processed(name)
        return [name]

    async def _until_processed(self, name: str) -> None:
        """Azure refuses a batch whose file it is still reading."""
        for looks in range(_MOST_LOOKS_AT_A_FILE):
            file = await self._json("GET", _file_path(name))
            if file.get("status") == "error":
                message = file.get("status_details") or "its file could not be processed"
                raise BatchError(self.reply_of(400, {"error": {"message": message}}))
            if file.get("status") in ("processed", None):
                return
            await asyncio.sleep(min(0.05 * 2**looks, _LONGEST_PAUSE_S))
        raise BatchError(Reply("timeout", f"its file is still {file.get('status')}"))

    async def create(self, label: str, rows: Sequence[Row], files: Sequence[str]) -> str:
        settings = {"input_file_id": files[0], "endpoint": self._endpoint}
        rest = {"completion_window": "24h", "metadata": {"fairsweep": label}}
        return await self._created("batches", dumps(settings | rest))

    def read_batch(self, document: Json) -> Snapshot:
        state = str(document.get("status") or "")
        counts = as_mapping(document.get("request_counts"))
        named = (document.get(name) for name in ("output_file_id", "error_file_id"))
        files = [name for name in named if name and isinstance(name, str)]
        succeeded = whole_number(counts.get("completed"))
        is_refused = state == "failed" and not (files or succeeded)
        return Snapshot(
            id=str(document.get("id")),
            state=state,
            has_ended=state in _ENDINGS,
            rows=whole_number(counts.get("total")),
            succeeded=succeeded,
            failed=whole_number(counts.get("failed")),
            created_at=seconds_of(document.get("created_at")),
            label=as_mapping(document.get("metadata")).get("fairsweep"),
            files=files,
            refusal=self._refusal(document) if is_refused else None,
        )

    def _refusal(self, document: Json) -> Reply:
        errors = mappings_in(as_mapping(document.get("errors")).get("data"))
        if not errors:
            return Reply("server_error", "the batch failed, and no reason was given")
        is_full = errors[0].get("code") == _QUEUE_IS_FULL
        return self.reply_of(429 if is_full else 400, {"error": errors[0]})

    def read_row(self, document: Json) -> RowResult:
        custom_id = str(document.get("custom_id"))
        response, error = as_mapping(document.get("response")), as_mapping(document.get("error"))
        if error.get("code") in _NEVER_RAN:
            return RowResult(custom_id)
        status = whole_number(response.get("status_code")) or 500
        return RowResult(custom_id, status, response.get("body") or {"error": error})

    async def download(self, batch: Snapshot, file: IO[bytes]) -> None:
        for name in batch.files:
            await self._copy(f"{_file_path(name)}/content", file)

    async def delete_files(self, label: str, files: Sequence[str]) -> None:
        if not files:
            listed = self._listed("files", {"purpose": "batch"})
            files = [
                str(file.get("id"))
                async for file in listed
                if file.get("filename") == _file_name(label)
            ]
        for name in files:
            try:
                await self._json("DELETE", _file_path(name))
            except BatchError as error:
                if error.reply.http_status != 404:
                    raise


def _file_name(label: str) -> str:
    return f"{label}.jsonl"


def _file_path(name: str) -> str:
    return f"files/{quote(name, safe='')}"
