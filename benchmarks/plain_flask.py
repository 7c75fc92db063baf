"""The baseline for `collecting`: one sqlite-utils insert for each request, as durable as ours."""

import os
import threading

import sqlite_utils
from flask import Flask, request

app = Flask(__name__)
local = threading.local()


@app.post("/api/v1/surveys/<survey>/reports")
def store(survey: str) -> tuple[str, int]:
    if not hasattr(local, "table"):
        db = sqlite_utils.Database(os.environ["BASELINE_DB"])
        db.execute("PRAGMA synchronous = FULL")
        local.table = db.table("reports")
    report = request.get_json()
    local.table.insert({"id": report["id"], "survey": survey, "answers": report["answers"]})
    return "{}", 201
