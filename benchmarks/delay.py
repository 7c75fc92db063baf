"""A loopback proxy for `machines`, whose arguments are its port, another, and a delay in ms."""

import asyncio
import sys
from contextlib import closing, suppress


async def forward(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    """Each piece is late by `delay`, however many are on their way, as on a long wire."""
    wire: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()
    clock = asyncio.get_running_loop().time

    async def deliver() -> None:
        with closing(sink):
            while (piece := await wire.get())[1]:
                await asyncio.sleep(piece[0] - clock())
                sink.write(piece[1])

    delivering = asyncio.create_task(deliver())
    with suppress(OSError):
        while data := await source.read(2**16):
            wire.put_nowait((clock() + delay, data))
    wire.put_nowait((0, b""))
    await delivering


async def serve(port: int, target: int, milliseconds: int) -> None:
    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        replies, requests = await asyncio.open_connection("127.0.0.1", target)
        there = forward(reader, requests, milliseconds / 1000)
        await asyncio.gather(there, forward(replies, writer, 0))

    await (await asyncio.start_server(connect, "127.0.0.1", port)).serve_forever()


asyncio.run(serve(*map(int, sys.argv[1:])))
