"""Random invented tournaments that mix choices with numbers and dates, in both forms."""

from contextlib import suppress
from datetime import date, timedelta

import foreseal
from support.tournaments import NAMES, Play

LEVELS = ["0.5", None, None, "0.025|0.05|0.25|0.5|0.75|0.95|0.975", "hub"]
# Values come from few, so that they often fall on an edge, a bound, an outcome or one another.
USUAL = [0, 0, 2.5, 10, 20, 20, 30, 40, 55.125]
EDGES = [10, 20, 30, 40]


def random_numbers(seed, steps=90):
    """A ledger of numbers and dates, with every move of `random_tournament`."""
    return NumberPlay(seed).play(steps)


class NumberPlay(Play):
    def __init__(self, seed):
        super().__init__(seed)
        self.asked = {}
        # Most questions share one table, in which forecasters then meet on several.
        self.usual = [("number", None), ("number", "log"), ("date", None)][seed % 3]

    def play(self, steps):
        for _ in range(3):
            self.ask()
        super().play(steps)
        for question in self.asked:
            with suppress(foreseal.Refused):
                self.resolve(question)
        return self.ledger

    def ask(self):
        name, dice = f"q{len(self.options)}", self.dice
        form = dice.choice(["quantiles"] * 5 + ["bins"] * 2 + ["choice"])
        if form == "choice":
            return super().ask()
        type, scale = dice.choice([self.usual] * 5 + [("number", None), ("date", None)])
        edges = [_typed(edge, type) for edge in EDGES]
        if form == "bins":
            ends = [dice.choice([None, edge]) for edge in (edges[0], edges[-1])]
            asked = {"edges": edges, "range": ends}
        else:
            bounds = dice.choice([None, edges[::3], edges[::3]])
            asked = {"levels": dice.choice(LEVELS), "range": bounds, "scale": scale}
        foreseal.question(
            self.ledger,
            name,
            type=type,
            unit=dice.choice([None] * 7 + ["seats"]) if type == "number" else None,
            opens=self.near(-48, 48),
            closes=dice.choice([None, self.near(100, 400)]),
            weight=dice.choice([None, "0.5", "3"]),
            category=dice.choice(["north"] * 5 + ["south"]),
            **asked,
        )
        self.asked[name] = foreseal.load(self.ledger).state.questions[name]
        self.options[name] = list(self.asked[name].options) or ["none"]
        return None

    def values(self, quantity, count, wild=False):
        dice = self.dice
        usual = [*USUAL, round(dice.uniform(0, 60), 3), 0 if quantity.scale else -7]
        values = dice.choice([dice.choices(usual, k=count)] * 5 + [[0] * count, [20] * count])
        if wild:
            values[-1] = 300_000 if quantity.type == "date" else 10**9
        return [_typed(value, quantity.type) for value in sorted(values)]

    def outcome(self, question):
        if question not in self.asked:
            return super().outcome(question)
        quantity = self.asked[question].quantity
        words = ["void"] + ["below", "above"] * bool(quantity.edges)
        return self.dice.choice(self.values(quantity, 9) * 2 + words)

    def forecast(self):
        question = self.question()
        asked = self.asked.get(question)
        if asked and asked.quantity.levels:
            values = self.values(asked.quantity, asked.width, wild=self.dice.random() < 0.1)
            self.enter(foreseal.forecast, question, values)
        else:
            p = [self.dice.choice([0, 0.5, 1, self.dice.random()]) for _ in self.options[question]]
            self.enter(foreseal.forecast, question, p, normalise=True)

    def correct(self):
        if self.dice.random() < 0.15:
            baseline = self.dice.choice(NAMES)
            foreseal.correct_rules(self.ledger, baseline=baseline, reason="invented")
        else:
            super().correct()


def _typed(value, type):
    return date(1970, 1, 1) + timedelta(days=int(value)) if type == "date" else value
