"""Load for endurance tests: devices that resend each response until it is acknowledged."""

import http.client
import json
import random
import threading
import time
from collections import Counter

from collector.store import Store, counts
from estimator.data.tally import merged
from tests.support import report


class Crowd:
    """Sends to these loopback ports until the block ends, or for `seconds` at the most."""

    def __init__(self, survey, ports, devices=16, seconds=120, trust=None):
        self.survey, self.ports, self._trust = survey, ports, trust
        self.acknowledged, self.replies = [], []
        self._leaving, self._deadline = False, time.monotonic() + seconds
        self._devices = [threading.Thread(target=self._device) for _ in range(devices)]

    def __enter__(self):
        for device in self._devices:
            device.start()
        return self

    def __exit__(self, error, *_):
        self._leaving = True
        if error:
            self._deadline = 0
        for device in self._devices:
            device.join()

    def _device(self):
        while not self._leaving and time.monotonic() < self._deadline:
            sent = report(self.survey, random.choice(["yes", "no"]))
            while time.monotonic() < self._deadline:
                if self._post(sent) in (200, 201):
                    self.acknowledged.append(sent)
                    break
                time.sleep(0.05)

    def _post(self, sent):
        port = random.choice(self.ports)
        if self._trust:
            connection = http.client.HTTPSConnection(
                "localhost", port, timeout=30, context=self._trust
            )
        else:
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        try:
            connection.request(
                "POST", f"/api/v1/surveys/{self.survey.id}/reports", json.dumps(sent)
            )
            with connection.getresponse() as reply:
                reply.read()
                self.replies.append(reply.status)
                return reply.status
        except (OSError, http.client.HTTPException):
            return None
        finally:
            connection.close()

    def wait_for(self, status, more):
        """Until this many more replies have had this status."""
        start = len(self.replies)
        while self.replies[start:].count(status) < more:
            assert time.monotonic() < self._deadline, Counter(self.replies)
            time.sleep(0.01)

    def check(self, db):
        """Every acknowledged response is stored, and counted once, and nothing else is."""
        with Store(db) as store, store.database.reading() as connection:
            [tally] = merged(store.counts.read(store.surveys.get(self.survey.id)).tallies)
            receipts = {hash for (hash,) in connection.run("SELECT hash FROM receipts")}
        assert receipts == {counts.digest(self.survey.id, r["id"]) for r in self.acknowledged}
        assert tally.n == len(self.acknowledged)
        assert tally.counts[0] == sum("yes" in r["answers"].values() for r in self.acknowledged)
        assert set(self.replies) <= {200, 201, 503}
