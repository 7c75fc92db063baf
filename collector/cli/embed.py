"""`twocoin embed`."""

import os
from pathlib import Path
from urllib.parse import quote

import click

from client import Refusal
from collector.cli.common import db_option, named_values, say, write_output
from collector.cli.sources import find_file
from collector.intake.hosting import Hosting
from collector.web.respondent import assets
from collector.web.respondent.embedding import collector_tag, form_tag


@click.command()
@click.argument("name", metavar="ID|SURVEY.toml")
@click.option("--public-url", envvar="TWOCOIN_PUBLIC_URL", help="Where people reach the collector.")
@click.option("--form", is_flag=True, help="Fill fields of the host's form, with no collector.")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the script here, to host it yourself. With --form, the default is twocoin-ID.js.",
)
@click.option("--script-url", help="Where you will host that file. Default: beside the page.")
@click.option(
    "--field",
    "fields",
    multiple=True,
    callback=named_values,
    metavar="QUESTION=SELECTOR",
    help="With --form, the field for a question or twocoin_design. Default: the one so named.",
)
@click.option(
    "--group",
    "query",
    multiple=True,
    callback=named_values,
    metavar="NAME=LABEL",
    help="Set a group.",
)
@click.option("--lang", metavar="TAG", help="Start in this language, not the browser's.")
@click.option("--shared", is_flag=True, help="Let people take turns on one device.")
@db_option
def embed(
    name: str,
    public_url: str | None,
    form: bool,
    output: Path | None,
    script_url: str | None,
    fields: dict[str, str],
    query: dict[str, str],
    lang: str | None,
    shared: bool,
    db: str,
) -> None:
    """Print the script tag that puts a survey into another site or form."""
    file = find_file(name, db)
    survey = file.survey
    query |= ({"lang": lang} if lang else {}) | ({"shared": "1"} if shared else {})
    output = output or (Path(f"twocoin-{survey.id}.js") if form else None)
    source = script_url or (quote(os.fsencode(output.name)) if output else "")
    if form:
        tag = form_tag(file, source, query=query, fields=fields)
    elif fields or not public_url:
        raise Refusal("--field needs --form." if fields else "Give --public-url, or else --form.")
    else:
        Hosting(public_url)
        tag = collector_tag(survey, public_url, query=query, script_url=source)
        for group in sorted(survey.groups.keys() - query.keys()):
            say(f"Links to the host's page must carry ?{group}=LABEL, unless you give --group.")
    if output:
        script = assets.form_script(file) if form else assets.embed_script()
        write_output(str(output), [script], [".js"], source=name)
        say(f"Wrote {output}. Serve it unchanged at {source}")
    click.echo(tag)
