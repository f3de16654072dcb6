"""Voters who speak to a served arena over HTTP, as the page's script does."""

import asyncio
import json
import re
import secrets
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import numpy as np


class Connection:
    """One kept-alive connection. A general client would cost more than the server under test."""

    def __init__(self, url: str, api_token: str = "") -> None:
        self._login = f"Authorization: Bearer {api_token}\r\n" if api_token else ""
        self._host, self._port = urlsplit(url).hostname, urlsplit(url).port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self.cookie = ""

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()

    async def request(self, path: str, body: object = None) -> bytes:
        if self._streams is None or self._streams[0].at_eof():
            self._streams = await asyncio.open_connection(self._host, self._port, limit=2**24)
        reader, writer = self._streams
        data = b"" if body is None else json.dumps(body).encode()
        writer.write(
            f"{'POST' if data else 'GET'} {path} HTTP/1.1\r\nHost: {self._host}:{self._port}\r\n"
            f"{self._login}Cookie: {self.cookie}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(data)}\r\n\r\n".encode()
            + data
        )
        status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value for name, value in (x.split(": ", 1) for x in lines)}
        self.cookie = headers.get("set-cookie", self.cookie).split(";")[0]
        if "content-length" in headers:
            content = await reader.readexactly(int(headers["content-length"]))
        else:
            chunks = []
            while size := int(await reader.readline(), 16):
                chunks.append((await reader.readexactly(size + 2))[:-2])
            content = b"".join(chunks) + (await reader.readline())[:0]
        if int(status.split()[1]) >= 400:
            raise RuntimeError(f"{path}: {status}")
        return content


class Voter(Connection):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._session = secrets.token_hex(6)
        self.token = ""

    async def arrive(self) -> None:
        await self.request("/welcome")

    async def event(self, name: str, *data: object) -> list[Any]:
        body = {"data": data, "session_hash": self._session}
        outputs: list[Any] = json.loads(await self.request(f"/gradio_api/run/{name}", body))["data"]
        return outputs

    async def deal(self) -> None:
        self.token = (await self.event("show"))[0]

    async def vote(self, event: str = "model_a") -> float:
        """Seconds until the vote is acknowledged and the next pair has arrived."""
        start = time.perf_counter()
        self.token, _, status, *_ = await self.event(event, self.token)
        if "Vote saved" not in status:
            raise RuntimeError(f"not saved: {status}")
        return time.perf_counter() - start

    async def chat(self, prompt: str) -> int:
        """Send a prompt, and poll until both responses are whole. Returns how many updates came."""
        self.token, stage, _ = await self.event("live_send", self.token, prompt)
        updates = 0
        while "arena-writing" in stage:
            await asyncio.sleep(0.05)  # on average, until the page's timer next fires
            (written,) = re.findall(r'data-written="(\d+)"', stage)
            self.token, stage, _ = await self.event("live_poll", written)
            updates += 1
        return updates


def milliseconds(seconds: Sequence[float], percentile: float) -> str:
    return f"{1000 * np.percentile(seconds, percentile):.0f} ms"
