"""Let entrants forecast for themselves: `invite` and `serve`, and their `join` and `submit`."""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

import click

import foreseal
from foreseal.cli import importing, options, record
from foreseal.cli.output import Output, notify, prints_table, say, show_log
from foreseal.schemas.errors import plural


@click.command()
@options.writes_ledger
@click.argument("forecasters", metavar="[FORECASTER...]", nargs=-1)
@click.option("--url", metavar="BASE", help="Where entrants reach the server. It is required.")
@options.flag("--everyone", help="Invite each person in the ledger who has not joined.")
@click.option("--places", type=int, metavar="N", help="Make one link that admits N strangers.")
@click.option("--expires", metavar="14d", default="14d", help="How long a link can be used.")
@options.flag("--cancel", help="End these forecasters' links, or with none those for strangers.")
@options.id_case
@prints_table
def invite(ledger: foreseal.Ledger, cancel: bool, output: Output, **rest: Any) -> None:
    """Make links with which entrants join.

    FORECASTER is an id or an e-mail address, and is defined if it is new. Send each link to its
    owner alone: it works once, for whoever has it. --csv suits a mail merge.
    """
    from foreseal.schemas.frozen.times import brief

    if cancel:
        if rest["everyone"]:
            raise click.UsageError("Name the forecasters whose links to end.")
        count = foreseal.cancel_invitations(ledger, rest["forecasters"])
        return say(f"Cancelled: {plural(count, 'invitation')}.")
    if rest["url"] is None:
        raise click.MissingParameter(param_hint="'--url'", param_type="option")
    made = foreseal.invite(ledger, **rest)
    if output.json or output.csv:
        output.write(made)
    else:
        for each in made.invitations:
            whose = each.address or each.forecaster or plural(each.places, "place")
            say(f"{whose}:", f"  {each.link}")
    if not made.invitations:
        return notify("Everyone has joined.")
    until = brief(made.invitations[0].expires)
    return notify(f"Links work until {until}, and cannot be shown again.", *made.notices)


@click.command()
@options.writes_ledger
@click.option("--host", default="127.0.0.1", help="Where to listen. Default: this machine only.")
@options.port
@click.option("--title", help="The contest's name on its pages. Default: the ledger's origin.")
def serve(ledger: foreseal.Ledger, **rest: Any) -> None:
    """Take entrants' forecasts: a page, and an HTTP API.

    It also shows the site of the latest seal. Every other command works on the ledger while it
    runs. For entrants on other machines, put it behind a proxy that does TLS.
    """
    show_log()
    foreseal.serve(ledger, on_start=lambda url: say(f"Serving {ledger.path} at {url}"), **rest)


@click.command()
@click.argument("link")
@click.option("--name", help="Your name on the boards, unless the organiser has given you one.")
def join(link: str, name: str | None) -> None:
    """Join a contest as an entrant, and keep your key.

    LINK is your invitation, or your personal link from another device. Put it in 'single quotes',
    or give - to read it from standard input.
    """
    from foreseal.report.terminal.entrants import entrant_words

    with foreseal.join(sys.stdin.read() if link == "-" else link, name=name) as me:
        say(
            f"You are {entrant_words(me.forecaster, me.name)}. To see the open questions:",
            f"  foreseal submit {me.address}",
        )
        if name and name.split() != (me.name or "").split():
            notify("--name was not used. To change your name, ask the organiser.")
        notify(
            f"Your key is in {me.key_file}, as a personal link. Keep a copy, and keep it "
            "secret: it opens your page in a browser, and serves another machine."
        )


@click.command(context_settings=record.NEGATIVE_NUMBERS)
@click.argument("base")
@click.argument("question", required=False)
@click.argument("probabilities", metavar="[VALUE...]", nargs=-1, callback=record.by_option)
@click.option("--rationale", help="Why. It is published when the forecast is.")
@options.flag("--cdf", help="On bins: the numbers are the CDF at each edge.")
@options.together(options.percent, options.normalise)
@options.flag("--withdraw", help="End your standing forecast on QUESTION.")
@click.option("--file", "files", metavar="FILE", multiple=True, help="Send a file's forecasts.")
@options.flag("--history", help="List all your entries, and save any receipt that you lack.")
@click.option("--receipt", type=options.PATH, help="Also write the receipt to this new file.")
@click.option("--forecaster", metavar="ID", help="Which key, if this machine has several.")
@importing.mapping_options
@prints_table
def submit(base: str, forecaster: str | None, output: Output, **rest: Any) -> None:
    """Sign a forecast, and send it to a contest.

    BASE is the address of a contest that you have joined, or your personal link. Give the values
    as to `foreseal forecast`. With BASE alone, it lists the open questions.

    A file has the columns of `import forecasts`, less forecaster and made, and the options from
    --mapping on say how to read it. Each receipt is checked, and saved beside your key.
    """
    from foreseal.report.terminal.entrants import entrant_words, open_view, sent_count, sent_words
    from foreseal.report.words.text import ROWS

    percent, mapping = rest["percent"], importing.mapping_from(rest)
    files, history, withdraw = (rest.pop(name) for name in ("files", "history", "withdraw"))
    question, receipt = rest["question"], rest["receipt"]
    ways = sum(map(bool, (files, history, withdraw, rest["probabilities"])))
    if ways > 1 or bool(question) != bool(withdraw or rest["probabilities"]):
        raise click.UsageError(
            "Give QUESTION with its values or --withdraw, or --file, or --history."
        )
    of_a_forecast = rest["rationale"] or rest["cdf"]
    if (receipt and not question) or (of_a_forecast and not rest["probabilities"]):
        raise click.UsageError("--receipt, --rationale and --cdf go with one forecast.")
    if not files and mapping != [foreseal.Mapping(percent=percent or None)]:
        raise click.UsageError("The options from --mapping on go with --file.")
    record.require_new(receipt)
    with foreseal.Entrant(base, forecaster=forecaster) as me:
        who = entrant_words(me.forecaster, me.name)
        if not ways:
            return output.show(me.questions(), partial(open_view, who=who))
        if files:
            sent = me.submit_files(files, mapping=mapping, normalise=rest["normalise"])
        elif history:
            sent = me.history()
        else:
            sent = (
                me.withdraw(question, receipt=receipt)
                if withdraw
                else me.submit(percent=percent, **rest)
            )
    if output.json or output.csv:
        output.write(sent)
        return notify(*sent.notices)
    say(*sent_words(sent, None if output.all else ROWS), *[sent_count(sent, who)] * (not history))
    nothing = "You have no entries." if history else "There was no forecast to send."
    told = f"The receipts are checked, and in {me.folder}." if sent.entries else nothing
    return notify(*sent.notices, told)


COMMANDS: list[click.Command] = [invite, serve, join, submit]
