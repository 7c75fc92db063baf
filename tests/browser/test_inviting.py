"""Invitations to an experiment, from the researcher's clicks to the respondent's."""

from playwright.sync_api import expect

from collector.store import Store
from tests.browser.support import says, send
from tests.browser.test_dashboard import button, sign_in
from tests.support import YES_NO, rows


def test_a_double_click_and_a_reload_make_one_batch_whose_links_count_once(serve, device, axe):
    server = serve(*(f'experiment = "trial"{YES_NO.replace("campus", arm)}' for arm in "ab"))
    with Store(server.db) as store:
        server.token = store.tokens.create()
    page, downloads = sign_in(device(), server, "/surveys/a/share"), []
    page.on("download", lambda download: downloads.append(download))
    page.get_by_label("Number of links").fill("3")
    button(page, "Create invitations").dblclick()
    expect(page.get_by_text("Make 3 invitations and shut the open link?")).to_be_visible()
    assert axe(page) == []
    assert rows("invite", "trial", "--list", "--db", server.db) == []
    with page.expect_download():
        button(page, "Download the links").dblclick()
    page.reload()
    with page.expect_download():
        button(page, "Download the links").click()
    [text] = {download.path().read_text() for download in downloads}
    [batch] = rows("invite", "trial", "--list", "--db", server.db)
    assert batch["invitations"] == 3

    for outcome in ("Thank you", "invitation"):
        respondent = device()
        respondent.goto(text.split()[1])
        respondent.get_by_label("No", exact=True).check()
        send(respondent)
        says(respondent, outcome)
    assert sum(row["reports"] for row in rows("survey", "list", "--db", server.db)) == 1

    page.get_by_role("link", name="Back to Share").click()
    assert axe(page) == []
    page.on("dialog", lambda dialog: dialog.accept())
    button(page, "Revoke batch 1 of the experiment").click()
    expect(page.get_by_text("The batch is revoked.")).to_be_visible()
