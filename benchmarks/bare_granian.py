"""A limit for `collecting`: an RSGI application that sends the same page, and stores nothing."""

import os
from pathlib import Path
from typing import Any

PAGE = Path(os.environ["BASELINE_PAGE"]).read_bytes()


async def app(scope: Any, exchange: Any) -> None:
    if scope.method == "GET":
        exchange.write_bytes(200, [("Content-Encoding", "gzip")], PAGE)
    else:
        await exchange.read()
        exchange.write_bytes(201, [], b"{}")
