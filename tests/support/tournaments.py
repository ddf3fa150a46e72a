"""Random invented tournaments, recorded through the public API."""

import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import foreseal
from support import Clock

# Each zone changes its clocks within days of the start. Havana's change is at midnight, Lord
# Howe's is half an hour, and Apia left out 30 December 2011.
SETTINGS = [
    ("UTC", datetime(2026, 3, 1, tzinfo=UTC)),
    ("Europe/Paris", datetime(2026, 3, 25, tzinfo=UTC)),
    ("America/New_York", datetime(2025, 10, 28, tzinfo=UTC)),
    ("America/Havana", datetime(2026, 3, 4, tzinfo=UTC)),
    ("Australia/Lord_Howe", datetime(2026, 4, 1, tzinfo=UTC)),
    ("Pacific/Apia", datetime(2011, 12, 26, tzinfo=UTC)),
]
NAMES = ["ann", "bo", "cy", "di", "outsider"]
ANSWER = "I lean one way, at 70% or 10%."


def random_tournament(seed, steps=70, **rules):
    """A ledger with updates, withdrawals, read answers, seals and corrections, in random order."""
    return Play(seed, **rules).play(steps)


class Play:
    """Makes one random move after another. A move that is refused is passed over."""

    def __init__(self, seed, **rules):
        self.dice, self.clock, self.seed = random.Random(seed), Clock(), seed
        zone, self.clock.now = SETTINGS[seed % len(SETTINGS)]
        self.ledger = foreseal.init(
            f"random-{seed}.ledger",
            origin="example.org/random",
            clock=self.clock,
            zone=zone,
            day_start=self.dice.choice(["00:00", "00:00", "02:30", "18:00"]),
            grace=self.dice.choice(["0", "2d", "unlimited"]),
            window_ends=self.dice.choice(["known", "close"]),
            **rules,
        )
        foreseal.forecaster(self.ledger, "outsider", kind="aggregate", in_crowd=False)
        self.options, self.entries, self.answers, self.seals = {}, [], [], 0

    def play(self, steps):
        moves = [self.forecast] * 22 + [self.withdraw] * 3 + [self.correct] * 6
        moves += [self.ask, self.resolve, self.seal] + [self.answer, self.read] * 3
        for move in [self.ask] * 3 + self.dice.choices(moves, k=steps):
            self.clock.now += timedelta(hours=self.dice.choice([0, 1, 2, 5, 12]))
            with suppress(foreseal.Refused):
                move()
        self.clock.now += timedelta(days=2)
        for question in list(self.options)[:4]:
            with suppress(foreseal.Refused):
                self.resolve(question)
        return self.ledger

    def near(self, earliest, latest):
        """Whole half hours, so that times often coincide with each other and with a day's start."""
        return self.clock.now + timedelta(minutes=30 * self.dice.randint(2 * earliest, 2 * latest))

    def question(self):
        return self.dice.choice(list(self.options))

    def outcome(self, question):
        return self.dice.choice(self.options[question] * 3 + ["void"])

    def names_of_options(self):
        return list("abcd"[: self.dice.choice([2, 2, 3, 4])])

    def ask(self):
        name, dice = f"q{len(self.options)}", self.dice
        options = self.names_of_options()
        foreseal.question(
            self.ledger,
            name,
            options=options,
            ordered=dice.random() < 0.4,
            opens=self.near(-48, 48),
            closes=dice.choice([None, self.near(100, 400)]),
            weight=dice.choice([None, "0.5", "3"]),
            category=dice.choice(["north", "south"]),
        )
        self.options[name] = options

    def forecast(self):
        question = self.question()
        p = [
            self.dice.choice([0, 0.25, 0.5, 1, self.dice.random()]) for _ in self.options[question]
        ]
        self.enter(foreseal.forecast, question, p, normalise=True)

    def answer(self):
        question = self.question()
        name, made = self.dice.choice([*NAMES, "model"]), self.near(-self.dice.choice([0, 90]), 0)
        appended = foreseal.answer(self.ledger, question, name, ANSWER, made=made, late=True)
        self.entries += [appended.first] * appended.added
        self.answers.append((question, name))
        self.read()

    def read(self):
        """Reads the latest answer or an earlier one, on its own question or another, or again."""
        if self.answers:
            dice = self.dice
            question, name = dice.choice([self.answers[-1], dice.choice(self.answers)])
            on = dice.choice([question, question, self.question()])
            option = dice.choice(self.options[on])
            call = dice.choice(
                [{"probabilities": {option: dice.choice([0.1, 0.7])}}, {"winner": option}] * 2
                + [{"refusal": True}, {"no_call": True}]
            )
            words = (self.ledger, question, name)
            try:
                foreseal.reading(*words, on=on, quote=ANSWER, **call)
            except foreseal.Refused:
                foreseal.correct_reading(*words, on=on, quote=ANSWER, reason="invented", **call)

    def withdraw(self):
        self.enter(foreseal.withdraw, self.question())

    def enter(self, record, question, *p, **options):
        name, made = self.dice.choice(NAMES), self.near(-self.dice.choice([0, 3, 90]), 0)
        appended = record(self.ledger, question, name, *p, made=made, late=True, **options)
        self.entries += [appended.first] * appended.added

    def resolve(self, question=None):
        question = question or self.question()
        foreseal.resolve(self.ledger, question, self.outcome(question), known=self.near(-60, 0))

    def seal(self):
        self.seals += 1
        foreseal.seal(self.ledger, f"s{self.seals}", out=f"random-{self.seed}-s{self.seals}")

    def add_option(self, ledger, question, reason):
        option = f"x{len(self.options[question])}"
        # Not by the dice, so that each seed's other moves stay as they are.
        out_of = [None, *self.options[question]][-(len(self.entries) % 3)]
        foreseal.add_option(ledger, question, option, out_of=out_of, reason=reason)
        self.options[question] = [*self.options[question], option]

    def correct(self):
        dice, question = self.dice, self.question()
        name, other = dice.sample(NAMES, 2)
        event = dice.choice(self.entries[-4:] or [0])
        call, words, options = dice.choice(
            [
                (foreseal.correct_resolution, [question], {"outcome": self.outcome(question)}),
                (foreseal.correct_resolution, [question], {"known": self.near(-90, 0)}),
                (foreseal.reopen, [question], {}),
                (foreseal.correct_question, [question], {"opens": self.near(-200, -20)}),
                (foreseal.correct_question, [question], {"closes": self.near(-20, 90)}),
                (foreseal.correct_question, [question], {"closes": None, "weight": 2}),
                (self.add_option, [question], {}),
                (foreseal.correct_rules, [], {"grace": dice.choice(["0", "1d", "unlimited"])}),
                (foreseal.correct_rules, [], {"day_start": "06:00", "window_ends": "close"}),
                (foreseal.exclude, [], {"event": event}),
                (foreseal.exclude, [], {"import_of": event}),
                (foreseal.reinstate, [], {dice.choice(["event", "import_of"]): event}),
                (foreseal.exclude, [], {"forecaster": name}),
                (foreseal.reinstate, [], {"forecaster": name}),
                (foreseal.merge, [name], {"into": other}),
                (foreseal.unmerge, [name], {}),
            ]
        )
        call(self.ledger, *words, reason="invented", **options)


def random_benchmark(seed, steps=90):
    """A ledger that is mostly answers: in rounds, refused, and to a question with no options."""
    return BenchmarkPlay(seed).play(steps)


class BenchmarkPlay(Play):
    """Has an option called Other, which takes what a reading leaves."""

    def __init__(self, seed):
        super().__init__(seed)
        foreseal.question(self.ledger, "essay", options=(), opens=self.near(-99, -99))

    def names_of_options(self):
        return [*self.dice.choice(["a", "ab", "abc"]), self.dice.choice(["Other", "Other", "z"])]

    def forecast(self):
        (super().forecast if self.dice.random() < 0.25 else self.answer)()

    def answer(self):
        dice = self.dice
        question, name = dice.choice([self.question()] * 3 + ["essay"]), dice.choice(NAMES)
        round, made = dice.choice([None, "one", "two"]), self.near(-dice.choice([0, 40]), 0)
        refused = dice.random() < 0.25
        appended = foreseal.answer(
            self.ledger, question, name, ANSWER, made=made, late=True, round=round, refused=refused
        )
        self.entries += [appended.first] * appended.added
        self.answers.append((question, name, round or "(none)"))
        if not refused:
            self.read()

    def read(self):
        if self.answers:
            dice = self.dice
            question, name, round = dice.choice(
                [self.answers[-1]] * 2 + [dice.choice(self.answers)]
            )
            on = self.question() if question == "essay" or dice.random() < 0.2 else question
            named = dice.sample(self.options[on], dice.choice([1, 1, 2]))
            shares = dict.fromkeys(named, dice.choice([0.1, 0.25, 0.4]))
            call = dice.choice(
                [{"probabilities": shares}] * 3
                + [{"winner": named[0]}, {"winner": named[0], "probabilities": shares}] * 2
                + [{"refusal": True}, {"no_call": True}]
            )
            call |= {"on": on, "quote": "I lean one way", "round": round}
            try:
                foreseal.reading(self.ledger, question, name, **call)
            except foreseal.Refused:
                foreseal.correct_reading(self.ledger, question, name, reason="invented", **call)
