import csv
import io
import json
import re
import resource
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from rich.cells import cell_len

import foreseal
from foreseal.cli import output as progress
from foreseal.cli.main import cli, sections
from foreseal.report.terminal import parts
from foreseal.report.words.text import figure
from foreseal.schemas.frozen.fields import MAX_TEXT
from support import FORESEAL, day

LONG = "A forecaster with a very long name indeed, 予測者, and then some more words"
TABLES = [
    ["score"],
    ["score", "--question", "many"],
    ["rescore", "s"],
    ["standing", "q"],
    ["standing", "five"],
    ["standing", "many"],
    ["explain", "many", LONG],
    ["log"],
    ["verify"],
]


@pytest.fixture
def awkward(ledger, clock):
    title = "[bold]Markup[/bold] :smile: \x1b[2J\x9b31m \u202egnirts " * 3
    for name, width in (("five", 5), ("many", 12)):
        options = [f"Option with a long name, number {k}" for k in range(width)]
        foreseal.question(ledger, name, opens=day(1), title=title, options=options, weight=1000)
    for question, width in (("q", 2), ("five", 5), ("many", 12)):
        foreseal.forecast(ledger, question, LONG, [1] + [0] * (width - 1))
        foreseal.forecast(ledger, question, "b", [1 / width] * width)
    clock.to(100)
    foreseal.resolve(ledger, "many", options[1], known="now")
    foreseal.seal(ledger, "s")
    foreseal.correct_resolution(ledger, "many", outcome=options[0], reason=title)
    return ledger.path


def test_tables_fit_80_columns_whole_and_users_text_stays_text(awkward, run):
    for command, *rest in TABLES:
        shown = run(command, awkward, *rest).stdout
        assert max(map(cell_len, shown.splitlines())) <= 80, shown
        for form in (
            shown,
            run(command, awkward, *rest, "--json").stdout,
            run(command, awkward, *rest, "--csv").stdout,
        ):
            assert not set(form) & set("\x1b\x9b")
        assert "\u202e" not in shown
    assert "[bold]Markup[/bold] :smile:" in run("standing", awkward, "five").stdout
    assert "+229.1667" in run("score", awkward).stdout


def in_terminal(*words, **env):
    """What a command prints where click keeps styles."""
    env = {"NO_COLOR": None, "TERM": "xterm"} | env
    return CliRunner().invoke(cli, list(map(str, words)), color=True, env=env).stdout


def test_a_terminal_gets_styles_and_no_other_control_and_a_pipe_gets_none(awkward, run):
    for command, *rest in TABLES:
        shown, plain = in_terminal(command, awkward, *rest), run(command, awkward, *rest).stdout
        assert re.sub(r"\x1b\[[0-9]+m", "", shown) == plain
        assert "\x1b" not in plain
    assert "1. \x1b[32mok" in in_terminal("verify", awkward)
    assert "\x1b[32m\x1b[1mVERIFIED" in in_terminal("verify", awkward)
    for env in ({"NO_COLOR": "1"}, {"TERM": "dumb"}):
        assert in_terminal("verify", awkward, **env) == run("verify", awkward).stdout


def test_a_users_own_style_codes_are_spelt_out_in_a_paragraph_and_a_table():
    red = "\x1b[31m"
    view = parts.lines(red, parts.indented(parts.line(red), "> "), parts.table([], [[red]]))
    assert list(view(80)) == [r"\x1b[31m", r"> \x1b[31m", r"\x1b[31m"]


def test_the_longest_text_may_be_all_spaces():
    """Were it searched for words from each space in turn, this would take hours."""
    assert list(parts.line(" " * MAX_TEXT)(80)) == [""]


def test_every_table_is_also_json_and_csv(awkward, run):
    for command, *rest in TABLES:
        assert json.loads(run(command, awkward, *rest, "--json").stdout)
        assert list(csv.DictReader(io.StringIO(run(command, awkward, *rest, "--csv").stdout)))
    run("score", awkward, "--json", "--csv", status=2)


def test_column_heads_say_the_scale_and_which_way_is_better(worked, run):
    heads = run("score", worked.path).stdout.partition("─")[0]
    assert (heads.count("higher"), heads.count("lower"), heads.count("0–2")) == (4, 2, 1)


def test_json_rows_have_the_documented_fields(worked, run):
    foreseal.seal(worked, "s")
    fields = "rank forecaster questions relative_brier_total relative_brier_mean mean_brier"
    for words in (["score", worked.path], ["rescore", worked.path, "s"]):
        row = run(*words, "--json").json["leaderboard"][0]
        assert row.keys() >= {*fields.split(), "final_half_brier", "winner_accuracy"}
        assert row["mean_brier"] == pytest.approx(0.08 / 7, abs=1e-12)


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (0.36125, "0.3613"),
        (0.00005, "0.0001"),
        (-0.00001, "0.0000"),
        (-0.76375, "-0.7638"),
        (None, "–"),
    ],
)
def test_display_rounds_half_up(value, shown):
    assert figure(value) == shown


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("score missing.ledger", "no ledger or snapshot at missing.ledger"),
        ("forecast missing.ledger q A 0.5", "no ledger or snapshot"),
        ("score notes.txt", "not a Foreseal ledger"),
        ("score .", "not a snapshot"),
        ("forecast . q A 0.5", "is a folder"),
        ("init cup.ledger --origin example.org/again", "already exists"),
        ("init new.ledger --origin a+b", "cannot name a log"),
        ("init new.ledger --origin x --zone Mars/Olympus", "no time zone"),
        ("init new.ledger --origin x --grace 7", "not a duration"),
        ("init new.ledger --origin x --rank-by luck", "no figure 'luck'"),
        ("init notes.txt/new.ledger --origin x", "notes.txt"),
        ("rescore cup.ledger nope", "no seal named 'nope'"),
        ("score cup.ledger --category nope", "no category 'nope'"),
        ("explain cup.ledger q a", "did you mean 'A'"),
        ("standing cup.ledger q --day 2026-04-01", "from 2026-03-01 to 2026-03-07"),
        ("seal cup.ledger ../up --confirm-clock", "cannot name a seal"),
    ],
)
def test_an_expected_failure_is_one_message_and_leaves_nothing_behind(worked, run, words, cause):
    Path("notes.txt").write_text("These are notes, and long enough to look at. " * 9)
    result = run(*words.split(), status=1)
    assert (result.stdout, cause in result.stderr) == ("", True), result.stderr
    assert sorted(path.name for path in Path().iterdir()) == [
        ".gitignore",
        "cup.ledger",
        "notes.txt",
    ]


def test_help_loads_no_heavy_library():
    script = "import sys, foreseal.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"numpy", "msgspec", "polars", "rich", "cryptography", "sqlite3"}


def test_commands_that_read_load_no_others_and_the_rest_load_when_named():
    script = """
import sys
from click.testing import CliRunner
from foreseal.cli.main import cli
for name in ("score", "log", "verify", "improt", "erase"):
    result = CliRunner().invoke(cli, [name, "--help"])
    print(result.exit_code, "foreseal.cli.custody" in sys.modules, "import" in cli.commands)
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert said == ["0 False False"] * 3 + ["2 True True", "0 True True"]


def test_a_mistyped_command_is_offered_one_that_was_not_loaded():
    plain = CliRunner().invoke(click.Group(commands=[click.Command("import")]), ["improt"])
    done = subprocess.run([FORESEAL, "improt"], capture_output=True, text=True)
    # Only a newer click offers any.
    assert ("'import'" in done.stderr) == ("'import'" in plain.stderr)


def test_every_command_is_in_one_section(run):
    listed = [command.name for commands in sections().values() for command in commands]
    assert sorted(listed) == cli.list_commands(None)
    assert re.findall(r"^  ([a-z][a-z-]*)  ", run("--help").stdout, re.MULTILINE) == listed


def test_long_work_shows_progress_on_stderr(worked, capsys, monkeypatch):
    heard = []
    with foreseal.on_progress(lambda *report: heard.append(report)):
        foreseal.load(worked)
    assert heard[-1] == ("Checking events", 11, 11)

    monkeypatch.setattr(progress, "_LINE_EVERY", -1)
    progress.Bar()("Checking events", 1500, 3000)
    assert capsys.readouterr() == ("", "Checking events: 1,500 of 3,000\n")


def test_an_empty_board_keeps_its_columns(ledger, run):
    assert run("score", ledger.path, "--csv").stdout.startswith("rank,forecaster,questions,")
    assert "mean_brier" in foreseal.score(ledger).to_polars().columns


def test_output_that_a_full_disk_cuts_short_is_an_error_though_unbuffered(worked):
    with Path("log.json").open("wb") as out:
        done = subprocess.run(
            [
                sys.executable,
                "-uBc",
                "from foreseal.cli.main import main; main()",
                "log",
                worked.path,
                "--json",
            ],
            stdout=out,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        )
    assert done.returncode
    assert b"Error: File too large" in done.stderr
