"""Has a release store each kind of token, and note which requests it did not refuse them.

    git worktree add ../twocoin-released 7199663    # and again with ae6442a
    PYTHONPATH=$PWD/../twocoin-released python tests/released_tokens/make.py

The result is `format-N.zip`, with `twocoin.db` and `tokens.json`.
"""

import json
import re
import shutil
import tempfile
import zipfile
from pathlib import Path

from client import parse_survey
from collector.store import Store
from collector.store.schema import MIGRATIONS
from tests.researcher import Collector
from tests.support import YES_NO

FORMAT = len(MIGRATIONS)
DIRECT = '[[questions]]\nid = "staff"\ntext = "Are you on the staff?"\ndirect = true\n'
SURVEYS = {"campus": YES_NO, "other": YES_NO.replace("campus", "other")}
if FORMAT > 1:
    SURVEYS["staff"] = YES_NO.replace("campus", "staff") + DIRECT


def admitted(db, secret):
    """Each request, and whether it got past the token's limits. Changes go to copies."""
    collector = Collector(shutil.copy(db, db.with_name("walked.db")))
    for rule in collector.app.url_map.iter_rules():
        for id in SURVEYS if "<id>" in rule.rule else [""]:
            path = re.sub("<.*>", "svg", rule.rule.replace("<id>", id))
            for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
                with tempfile.TemporaryDirectory() as folder:
                    own = Collector(shutil.copy(db, folder))
                    page = own.visitor()("/sign-in").press("Sign in", {"token": secret})
                    headers = {"Authorization": f"Bearer {secret}"}
                    data = {"csrf": page.value("csrf")}
                    reply = page.client.open(path, method=method, headers=headers, data=data)
                    own.store.close()
                yield f"{method} {path}", reply.status_code != 403
    collector.store.close()


def make(folder):
    db, secrets = folder / "twocoin.db", {}
    with Store(db, create=True) as store:
        for source in SURVEYS.values():
            store.surveys.save(parse_survey(source))
        for survey in (None, *SURVEYS.keys() - {"other"}):
            for access in ("read-only", "writing"):
                name = f"{access} {survey or 'all'}"
                secrets[name] = store.tokens.create(
                    name, read_only=access == "read-only", survey=survey
                )
    tokens = {
        name: {"secret": secret, "admitted": dict(admitted(db, secret))}
        for name, secret in secrets.items()
    }
    path = Path(__file__).with_name(f"format-{FORMAT}.zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(db, db.name)
        archive.writestr("tokens.json", json.dumps(tokens))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder))
