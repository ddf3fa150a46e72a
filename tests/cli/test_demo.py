import shlex
from pathlib import Path


def test_the_demo_tells_its_story_twice_and_its_commands_work(run, monkeypatch):
    run("demo")
    told = run("demo").stdout
    assert told.index("VERIFIED") < told.index("FAILED")
    assert "4 → 1" in told
    assert "13 questions and" in told
    assert "Questions: 13 resolved." in told
    assert "city, seats: 1 question" in told
    assert Path("foreseal-demo/site/index.html").is_file()

    monkeypatch.chdir("foreseal-demo")
    commands = [line for line in told.splitlines() if line.startswith("  foreseal ")]
    assert len(commands) > 4
    for command in commands:
        run(*shlex.split(command.replace("$(cat key.txt)", Path("key.txt").read_text()))[1:])


def test_the_demo_replaces_nothing_of_the_users(run):
    Path("mine").mkdir()
    Path("mine/election.ledger").write_text("mine")
    assert "would replace" in run("demo", "mine", status=1).stderr
    assert Path("mine/election.ledger").read_text() == "mine"
