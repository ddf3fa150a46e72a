"""A naive scorer: day by day, in exact fractions, from events as plain JSON.

It follows docs/scoring.md and shares no code with the package.
"""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, time, timedelta
from fractions import Fraction
from functools import partial
from itertools import pairwise
from zoneinfo import ZoneInfo

CROWD = "(crowd)"
instant = datetime.fromisoformat


def events_of(ledger):
    with closing(sqlite3.connect(ledger)) as db:
        lines = db.execute('SELECT event FROM events ORDER BY "index"')
        events = [json.loads(line) for (line,) in lines]
        hidden = any("commitment" in event for event in events)
        for (block,) in db.execute("SELECT lines FROM openings") if hidden else ():
            for opening in map(json.loads, block.splitlines()):
                events[opening.pop("index")].update(opening)
    return events


def brier(p, outcome, ordered):
    y = [int(k == outcome) for k in range(len(p))]
    if not ordered:
        return sum((a - b) ** 2 for a, b in zip(p, y, strict=True))
    splits = [([sum(p[:k]), sum(p[k:])], 0 if outcome < k else 1) for k in range(1, len(p))]
    return mean([brier(two, side, False) for two, side in splits])


def mean(values):
    return sum(values) / Fraction(len(values)) if values else None


class Oracle:
    """The inputs before one index, under the decisions before another, by a scoring method."""

    def __init__(self, events, inputs=None, decisions=None, method=2):
        self.method = method
        self.questions, self.resolutions, self.merges, self.outside = {}, {}, {}, set()
        self.excluded, self.singled_out, self.barred, self.entries = set(), set(), set(), []
        self.answers, self.readings, self.sources = {}, {}, {}
        grace, last_seal = 0, {}
        for index, event in enumerate(events[:decisions]):
            kind, is_input = event["type"], inputs is None or index < inputs
            if kind == "genesis":
                self.rules = event["rules"]
            elif kind == "question":
                self.questions[event["id"]] = {"options": [], **event, "asked": is_input}
            elif kind == "forecaster" and event.get("outside_crowd"):
                self.outside.add(event["id"])
            elif kind == "resolution":
                self.resolutions[event["question"]] = event
            elif kind == "seal":
                last_seal = dict.fromkeys(self.questions, instant(event["recorded"]))
            elif kind == "correction":
                self.correct(event["change"], instant(event["recorded"]))
            elif kind == "reading":
                self.readings[event["answer"], event["question"]] = event["call"]
            elif kind in ("forecast", "withdrawal", "answer") and is_input:
                bounds = [instant(event["made"]), last_seal.get(event["question"])]
                if grace != "unlimited":
                    bounds.append(instant(event["recorded"]) - timedelta(seconds=grace))
                entry = {**event, "index": index, "effective": max(filter(None, bounds))}
                if kind == "answer":
                    self.answers[index] = entry, last_seal
                else:
                    self.entries.append(entry)
            grace = self.rules["grace"]
        self.winners, self.read = [], []
        own = [e for e in self.entries if e["type"] == "forecast" and self.status(e) == "counted"]
        for (index, question), call in sorted(self.readings.items()):
            if index in self.answers and self.questions[question]["asked"]:
                entry = self.answer_on(index, question)
                entry["yields"] = any(self.precedes(forecast, entry) for forecast in own)
                self.read.append(entry)
                if "ppb" in call and not (call.get("yields") and entry["yields"]):
                    said = {name: call.get(name) for name in ("ppb", "rest", "named")}
                    self.entries.append({**entry, **said})
                elif "winner" in call:
                    options = self.questions[question]["options"]
                    self.winners.append({**entry, "ppb": [o == call["winner"] for o in options]})
        self.entries.sort(key=lambda entry: entry["index"])

    def answer_on(self, index, question):
        answer, seals = self.answers[index]
        effective = max(filter(None, [answer["effective"], seals.get(question)]))
        return {**answer, "question": question, "effective": effective}

    def precedes(self, forecast, call):
        """Whether a forecast of an account's own sets its read call aside."""
        streams = {(e["question"], self.account(e["forecaster"])) for e in (forecast, call)}
        reach = timedelta(days=1) if "round" in call else timedelta.max
        return (
            len(streams) == 1 and timedelta() <= call["effective"] - forecast["effective"] <= reach
        )

    def correct(self, change, recorded):
        kind, question = change["kind"], change.get("question")
        if kind == "resolution":
            self.resolutions[question] = change
        elif kind == "reopen":
            del self.resolutions[question]
        elif kind == "question":
            self.questions[question].update(change)
        elif kind == "option":
            self.questions[question]["options"] = [
                *self.questions[question]["options"],
                change["option"],
            ]
            if "out_of" in change:
                options = self.questions[question]["options"]
                self.sources[question, len(options) - 1] = options.index(change["out_of"]), recorded
        elif kind == "reading":
            self.readings[change["answer"], question] = change["call"]
        elif kind == "rules":
            self.rules = change["rules"]
        elif kind in ("exclude", "reinstate"):
            span = set(range(change["first"], change["last"] + 1))
            if change.get("whole_import"):
                span -= self.singled_out
            else:
                self.singled_out = (
                    self.singled_out | span if kind == "exclude" else self.singled_out - span
                )
            self.excluded = self.excluded | span if kind == "exclude" else self.excluded - span
        elif kind == "exclude-forecaster":
            self.barred.add(change["forecaster"])
        elif kind == "reinstate-forecaster":
            self.barred.remove(change["forecaster"])
        elif kind == "merge":
            self.merges[change["forecaster"]] = change["into"]
        elif kind == "unmerge":
            del self.merges[change["forecaster"]]

    def account(self, name):
        return self.account(self.merges[name]) if name in self.merges else name

    def status(self, entry):
        closes = self.questions[entry["question"]].get("closes")
        known = self.resolutions.get(entry["question"], {}).get("known")
        names = {entry["forecaster"], self.account(entry["forecaster"])}
        if entry["index"] in self.excluded or names & self.barred:
            return "excluded"
        if known and entry["effective"] >= instant(known):
            return "after_known"
        return "after_close" if closes and entry["effective"] >= instant(closes) else "counted"

    def scored(self):
        resolved = [q for q, resolution in self.resolutions.items() if resolution["outcome"]]
        return [question for question in resolved if self.questions[question]["asked"]]

    def day_ends(self, start, end):
        """The end of every ledger day that overlaps [start, end)."""
        zone, at = ZoneInfo(self.rules["zone"]), time.fromisoformat(self.rules["day_start"])
        dates = [start.date() + timedelta(days=n) for n in range(-3, (end - start).days + 5)]
        edges = [datetime.combine(date, at, zone).astimezone(UTC) for date in dates]
        return [b for a, b in pairwise(edges) if a < b and a < end and b > start]

    def window(self, question):
        asked, end = self.questions[question], instant(self.resolutions[question]["known"])
        if self.rules["window_ends"] == "close" and asked.get("closes"):
            end = min(end, instant(asked["closes"]))
        return self.day_ends(instant(asked["opens"]), end)

    def standing(self, question, entries=None):
        """For each window day: forecaster → standing forecast, with the crowd's if there is one."""
        entries = self.entries if entries is None else entries
        entries = [e for e in entries if e["question"] == question and self.status(e) == "counted"]
        days = []
        for end in self.window(question):
            latest = {}
            for entry in sorted(entries, key=lambda e: (e["made"], e["index"])):
                if entry["effective"] < end:
                    latest[self.account(entry["forecaster"])] = entry
            day = {name: self.vector(e) for name, e in latest.items() if e["type"] != "withdrawal"}
            if members := [p for name, p in day.items() if name not in self.outside]:
                day[CROWD] = [mean(option) for option in zip(*members, strict=True)]
            days.append(day)
        return days

    def vector(self, entry):
        ppb, width = entry["ppb"], len(self.questions[entry["question"]]["options"])
        p = [Fraction(p, sum(ppb)) for p in ppb] + [Fraction(0)] * (width - len(ppb))
        # An outcome that the forecast did not know takes the share of the option it came from.
        known = outcome = self.outcome(entry["question"])
        while (entry["question"], known) in self.sources:
            source, added = self.sources[entry["question"], known]
            if known < len(ppb) and (p[known] or instant(entry["made"]) >= added):
                break
            known = source
        p[outcome], p[known] = p[known], p[outcome]
        return p

    def daily(self, question, p):
        return brier(p, self.outcome(question), self.questions[question].get("ordered"))

    def winner(self, question, p):
        return Fraction(p[self.outcome(question)] == max(p), p.count(max(p)))

    def outcome(self, question):
        return self.questions[question]["options"].index(self.resolutions[question]["outcome"])

    def weight(self, question):
        return Fraction(self.questions[question].get("weight") or 1)

    def question_scores(self, question):
        days, daily, scores = self.standing(question), partial(self.daily, question), {}
        for name in {name for day in days for name in day}:
            own, final = [day for day in days if name in day], days[-1].get(name)
            gains = [daily(day[CROWD]) - daily(day[name]) for day in own if CROWD in day]
            scores[name] = {
                "relative": sum(gains) / Fraction(len(days)),
                "mean": mean([daily(day[name]) for day in own]),
                "final": final and daily(final) / 2,
                "winner": final and self.winner(question, final),
                "coverage": Fraction(len(own), len(days)),
            }
        # A winner that is named with no probability counts for winner accuracy alone.
        for name, named in self.standing(question, self.winners)[-1].items():
            if name != CROWD:
                own = scores.setdefault(
                    name, dict.fromkeys(["relative", "mean", "final", "winner"])
                )
                if own["winner"] is None:
                    own["winner"] = named[self.outcome(question)]
        if self.method > 1 and self.questions[question]["options"]:
            nothing = dict.fromkeys(["relative", "mean", "final", "winner"])
            calls = [self.as_named(entry) for entry in self.entries]
            calls += [entry for entry in self.winners if not entry["yields"]]
            for name, p in self.standing(question, calls)[-1].items():
                if name != CROWD:
                    scores[name]["winner"] = self.winner(question, p)
            for name in self.put_to(question):
                own = scores.setdefault(name, dict(nothing))
                own["winner"] = own["winner"] or 0
        return scores

    def as_named(self, entry):
        """The entry as certain of the winner that it names, or without what it left to Other."""
        if entry.get("named") is not None:
            return {**entry, "ppb": [at == entry["named"] for at in range(len(entry["ppb"]))]}
        if entry.get("rest") != "catch-all":
            return entry
        options = self.questions[entry["question"]]["options"]
        named = [p * (option != "Other") for option, p in zip(options, entry["ppb"], strict=False)]
        likely = Fraction(max(named), sum(entry["ppb"])) >= Fraction(1, len(named) + 1)
        return {**entry, "ppb": named} if likely else entry

    def put_to(self, race):
        """Those with an answer that counts on a race, and was read or is a refusal."""
        read = [e for e in self.read if e["question"] == race and self.status(e) == "counted"]
        asked = {self.answers[entry["index"]][0]["question"] for entry in read}
        asked = {race} | {question for question in asked if not self.questions[question]["options"]}
        for index, (answer, _) in self.answers.items():
            call = self.readings.get(
                (index, answer["question"]), {"refusal": answer.get("refused")}
            )
            if answer["question"] in asked and call.get("refusal"):
                read.append(self.answer_on(index, race))
        return {self.account(e["forecaster"]) for e in read if self.status(e) == "counted"}

    def board(self, questions=None):
        """Forecaster → figures, with the crowd."""
        questions = [q for q in self.scored() if questions is None or q in questions]
        scores = {question: self.question_scores(question) for question in questions}
        board = {}
        for name in {name for by_name in scores.values() for name in by_name}:
            own = [(self.weight(q), by[name]) for q, by in scores.items() if name in by]

            def weighted(figure, own=own):
                had = [(w, s[figure]) for w, s in own if s[figure] is not None]
                return sum(w * v for w, v in had) / sum(w for w, _ in had) if had else None

            stood = [(w, s) for w, s in own if s["relative"] is not None]
            covered = sum(w * s["coverage"] for w, s in stood) / sum(map(self.weight, questions))
            board[name] = {
                "questions": len(own),
                "relative_brier_total": sum(w * s["relative"] for w, s in stood) if stood else None,
                "relative_brier_mean": weighted("relative"),
                "mean_brier": weighted("mean"),
                "final_half_brier": weighted("final"),
                "winner_accuracy": mean([s["winner"] for _, s in own if s["winner"] is not None]),
                "coverage": covered if stood else None,
            }
        return board
