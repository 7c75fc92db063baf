"""The respondent's page as it is served. tests/browser/ has it as it behaves."""

import gzip
import json
import re

import pytest
from babel import Locale

from client import parse_survey
from client.languages import interface, translations
from collector import create_app
from collector.web.respondent import assets
from collector.web.respondent.pages import render_preview
from tests.support import EVERY_TYPE, ROOT, YES_NO, run


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    app = create_app(tmp_path_factory.mktemp("pages") / "db", public_url="https://a.test/sub")
    with app.extensions["twocoin.store"] as store:
        store.surveys.save(parse_survey(EVERY_TYPE))
        yield app


def given(html):
    return json.loads(re.search(r'id="survey">(.*?)</script>', html)[1])


@pytest.mark.parametrize("tag", translations())
def test_the_page_with_every_type_of_question_is_under_32_kb(app, tag):
    reply = app.test_client().get(f"/s/wellbeing?lang={tag}", headers={"Accept-Encoding": "gzip"})
    html = gzip.decompress(reply.data).decode()
    assert given(html)["language"]["strings"]["tag"] == tag
    assert re.findall(r'(?:src|href)="(.*?)"', html) == ["data:,"]
    assert len(reply.data) < 32_000


def test_the_page_allows_only_itself_and_leaves_no_trace(app):
    headers = app.test_client().get("/s/wellbeing").headers
    sources = set(re.findall(r" ('[\w-]+?(?:'|-)|[^ ;']+:|\*)", headers["Content-Security-Policy"]))
    assert sources == {"'none'", "'self'", "'sha256-", "data:"}
    assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("no-referrer", "no-store")
    assert "Set-Cookie" not in headers


@pytest.mark.parametrize(
    ("query", "accepted", "tag"),
    [
        ("", "", "en"),
        ("", "tlh, de;q=0.5, fr-CA;q=0.8", "fr"),
        ("?lang=PT_br", "de", "pt"),
        ("?lang=../../etc", "kk-KZ", "kk"),
        ("", "*", "en"),
    ],
)
def test_the_link_then_the_browser_chooses_the_language(app, query, accepted, tag):
    reply = app.test_client().get(f"/s/wellbeing{query}", headers={"Accept-Language": accepted})
    assert given(reply.text)["language"]["tag"] == tag


def test_addresses_keep_the_sub_path_and_only_current_assets_are_cached(app):
    client = app.test_client()
    page = given(client.get("/sub/s/wellbeing").text)
    assert (page["api"], page["worker"]) == ("/sub/api/v1/surveys", "/sub/offline.js")
    current = client.get(page["translations"].replace("TAG", "fr"))
    earlier = client.get("/sub/assets/earlier/fr.json")
    assert current.json == earlier.json == translations()["fr"]
    assert "immutable" in current.headers["Cache-Control"]
    assert earlier.headers["Cache-Control"] == "no-store"
    assert client.get("/sub/assets/earlier/embed.js").status_code == 404


def test_an_unknown_survey_gets_a_page_that_names_no_other(app):
    reply = app.test_client().get("/s/wellbein?lang=ar")
    assert (reply.status_code, reply.mimetype) == (404, "text/html")
    assert '<html lang="ar" dir="rtl">' in reply.text
    assert "wellbeing" not in reply.text


@pytest.mark.parametrize("path", ["/s", "/s/", "/x/", "/s/wellbeing/more", "/x/a/b", "/x/%00"])
def test_a_damaged_link_gets_a_page(app, path):
    reply = app.test_client().get(path)
    assert (reply.status_code, reply.mimetype) == (404, "text/html")


def test_an_outage_is_told_on_a_page_in_the_respondents_language(postgres):
    app = create_app(postgres.new_database())
    with app.extensions["twocoin.store"] as store:
        store.surveys.save(parse_survey(f'experiment = "trial"{YES_NO}'))
        client = app.test_client()
        postgres.crash()
        try:
            paths = ("/s/campus", "/x/trial")
            replies = [client.get(path, headers={"Accept-Language": "ru"}) for path in paths]
        finally:
            postgres.start()
        for reply in replies:
            assert (reply.status_code, reply.mimetype) == (503, "text/html")
            assert translations()["ru"]["outage"].split("\n")[0] in reply.text
        assert given(client.get("/s/campus").text)["surveys"][0]["id"] == "campus"


def test_the_page_has_every_string_that_its_script_names(app):
    app.extensions["twocoin.store"].surveys.save(parse_survey(f"shared_device = true{YES_NO}"))
    named = set(re.findall(r'"(\w+)"', assets.page_script())) & interface("en").keys()
    strings = given(app.test_client().get("/s/campus").text)["language"]["strings"]
    assert named - strings.keys() == {"askedOfAll", "keptByHost"}, "Only hosts' forms show these."


def test_an_unsaved_survey_can_be_previewed(app):
    with app.test_request_context("/dashboard/new", method="POST"):
        page = given(render_preview(parse_survey(YES_NO)).get_data(as_text=True))
    assert (page["preview"], page["surveys"][0]["id"]) == (True, "campus")


@pytest.mark.parametrize("file", sorted((ROOT / "client/web/lang").iterdir()), ids=lambda f: f.stem)
def test_a_translation_has_every_string_with_its_placeholders_and_lines(file):
    def shape(text):
        return sorted(re.findall(r"{\w+}|\n", text))

    english, own = interface("en"), json.loads(file.read_text(encoding="utf-8"))
    assert english.keys() - own.keys() == {"tag"}
    for key, text in own.items():
        name, _, plural = key.partition(".")
        assert shape(text) == shape(english[name]), key
        assert not plural or plural in Locale.parse(file.stem, sep="-").plural_form.tags, key


def test_the_page_never_speaks_of_lying():
    assert not re.search(r"\b(lie[sd]?|lying|liar)\b", assets.read("lang/en.json"), re.IGNORECASE)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--public-url"),
        (["--public-url", "a.test"], "must look like"),
        (["--public-url", "https://a.test", "--group", "site=east"], "cannot be 'east'"),
        (["--public-url", "https://a.test", "--group", "sight=north"], "Did you mean 'site'"),
        (["--public-url", "https://a.test", "--shared"], "shared_device = true"),
        (["--public-url", "https://a.test", "--field", "cheated=#a"], "needs --form"),
        (["--form"], "remove [groups]"),
        (["--form", "--field", "cheated"], "write each as"),
    ],
)
def test_embed_refuses_a_tag_that_would_not_work(options, cause):
    assert cause in run("embed", ROOT / "examples/every-type.toml", *options, ok=False).stderr


def test_a_self_hosted_script_matches_its_tag(tmp_path):
    script = tmp_path / "pinned.js"
    options = ("--public-url", "https://a.test", "--output", script, "--script-url", '/js/"p".js')
    tag = run("embed", ROOT / "examples/campus.toml", *options).stdout
    assert f'src="/js/&quot;p&quot;.js" integrity="{assets.integrity(script.read_text())}"' in tag
