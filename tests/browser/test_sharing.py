"""A staff survey of 40 teams, from closing it to a manager's phone."""

import csv

import numpy as np
from playwright.sync_api import expect

from collector.store import Store
from tests.fieldwork import collect

TEAMS = ["Accounts", "Legal", *(f"Shop {number}" for number in range(1, 39))]
STAFF = f"""
id = "climate"
title = "How is work?"
groups = {{ team = {TEAMS} }}

[[questions]]
id = "bullied"
text = "Have you been bullied at work this year?"

[[questions]]
id = "workload"
type = "scale"
text = "How heavy is your workload?"
options = ["Light", "Right", "Heavy"]
direct = true
"""


def test_each_manager_gets_a_link_to_their_own_team(serve, device, axe):
    server, random = serve(STAFF), np.random.default_rng(1)
    with Store(server.db) as store:
        survey, token = store.surveys.get("climate").survey, store.tokens.create()
        for team, n in zip(TEAMS, [140, 3, *random.integers(20, 120, 38)], strict=True):
            truths = {"bullied": random.random(n) < 0.2, "workload": random.integers(0, 3, n)}
            collect(store, "climate", survey.randomize(truths, random.bytes), team=team)
    page = device(viewport={"width": 1280, "height": 800})
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{server.url}/dashboard/surveys/climate/viewers")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Close the survey first")).to_be_visible()
    page.get_by_role("button", name="Close survey").click()
    expect(page.get_by_role("button", name="Reopen survey")).to_be_visible()
    page.get_by_role("link", name="Viewers").click()
    page.get_by_label("Break the results down by").select_option("team")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("No figures are given for Legal and Shop")).to_be_visible()
    assert axe(page) == []
    page.get_by_role("button", name="Share", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="All as CSV").click()
    with download.value.path().open(encoding="utf-8") as file:
        links = {row["for"]: row["link"] for row in csv.DictReader(file)}
    assert list(links) == [*TEAMS, "All results"]
    phone = device(viewport={"width": 360, "height": 700})
    phone.goto(links["Accounts"])
    phone.get_by_role("button", name="See the results").click()
    expect(phone.get_by_role("heading", name="Accounts, beside everyone")).to_be_visible()
    assert set(phone.locator(".plot .group").all_inner_texts()) == {"Accounts", "everyone"}
    assert axe(phone) == []
