"""An invented election. Every place, candidate and forecaster in it is made up."""

import random
from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from foreseal.ledger.write import people, recording
from foreseal.ledger.writer import Ledger

ORIGIN = "example.org/invented-election"
TITLE = "The Port Amsel election (invented)"
# The vote is on this day of the story, counted from 0.
VOTE = 28
MISTAKEN = "harbour"
# A number, asked as quantiles. The seats are filled from lists, so no ward's count bears on them.
SEATS = "seats"
COUNCIL, SEATS_WON = 41, 22
# The median that a shrewd observer would give at the start, and on the eve of the vote.
_EARLY_SEATS, _LATE_SEATS = 18, 21.5
_CRITERIA = "Invented. Resolves on the count that the city clerk announces."


class Race(NamedTuple):
    """A question of the election, with its true outcome."""

    id: str
    title: str
    category: str
    options: tuple[str, ...]
    winner: str
    # What a shrewd observer would say at the start, and on the eve of the vote.
    early: tuple[float, ...]
    late: tuple[float, ...]
    ordered: bool = False


def _ward(name: str, winner: str, early: float, late: float) -> Race:
    title = f"Who wins the {name.title()} ward?"
    return Race(
        name, title, "wards", ("Tide", "Orchard"), winner, (early, 1 - early), (late, 1 - late)
    )


RACES = (
    Race(
        "mayor",
        "Who becomes mayor of Port Amsel?",
        "city",
        ("Ilse Varga", "Tom Okoro", "Rui Lind"),
        "Tom Okoro",
        (0.5, 0.35, 0.15),
        (0.27, 0.68, 0.05),
    ),
    Race(
        "turnout",
        "What will the turnout be?",
        "city",
        ("under 45%", "45–55%", "55–65%", "over 65%"),
        "55–65%",
        (0.15, 0.45, 0.3, 0.1),
        (0.05, 0.33, 0.52, 0.1),
        ordered=True,
    ),
    Race("tram", "Does the tram bond pass?", "city", ("Yes", "No"), "Yes", (0.6, 0.4), (0.8, 0.2)),
    _ward(MISTAKEN, "Orchard", 0.55, 0.5),
    _ward("hillside", "Orchard", 0.3, 0.15),
    _ward("old-town", "Tide", 0.7, 0.88),
    _ward("mill", "Tide", 0.45, 0.62),
    _ward("station", "Tide", 0.4, 0.35),
    _ward("lakeside", "Orchard", 0.4, 0.25),
    _ward("college", "Tide", 0.8, 0.92),
    _ward("market", "Orchard", 0.5, 0.36),
    _ward("quarry", "Tide", 0.58, 0.7),
)


class Habit(NamedTuple):
    """When and how an invented forecaster forecasts."""

    days: tuple[int, ...]
    noise: float
    # Above 1 exaggerates, and below 1 hedges.
    boldness: float
    # How many times likelier than the polls they think Orchard is in the Harbour ward.
    hunch: float = 1


HABITS = {
    "ada": Habit((0, 7, 14, 21, 27), 0.2, 1.2, 4),
    "ben": Habit((0, 9, 20), 0.25, 1.3, 0.25),
    "chen": Habit((1,), 0.3, 1.0),
    "dara": Habit((2, 16), 0.7, 2.2, 0.7),
    "eli": Habit((26,), 0.1, 1.6),
    "pollbot": Habit((0, 12, 24), 0.1, 0.6),
}


class StoryClock:
    """The story's clock. It ends yesterday, so that the ledger can be written to afterwards."""

    def __init__(self, start: datetime | None = None) -> None:
        today = datetime.combine(datetime.now(UTC), time(), UTC)
        self.start = start or today - timedelta(days=VOTE + 6)
        self.now = self.start

    def __call__(self) -> datetime:
        """The time in the story."""
        return self.now

    def go_to(self, day: int, hour: int = 9) -> None:
        """Sets the clock to an hour of a day of the story."""
        self.now = self.start + timedelta(days=day, hours=hour)


def campaign(ledger: Ledger, clock: StoryClock, each_week: Callable[[int, int], None]) -> None:
    """Records the questions and four weeks of forecasts. `each_week` hears the running count."""
    closes = (clock.start + timedelta(days=VOTE - 1)).date()
    for race in RACES:
        recording.question(
            ledger,
            race.id,
            title=race.title,
            options=race.options,
            ordered=race.ordered,
            category=race.category,
            criteria=_CRITERIA,
            opens=clock.start,
            closes=closes,
        )
    recording.question(
        ledger,
        SEATS,
        title=f"How many of the council's {COUNCIL} list seats does Tide win?",
        range=(0, COUNCIL),
        unit="seats",
        category="city",
        criteria=_CRITERIA,
        opens=clock.start,
        closes=closes,
    )
    people.forecaster(ledger, "pollbot", kind="model")
    dice, seat_dice, made = random.Random(11), random.Random(3), 0
    for day in range(VOTE):
        clock.go_to(day)
        for name, habit in HABITS.items():
            if day in habit.days:
                views = {race.id: _view(race, habit, day, dice) for race in RACES}
                views[SEATS] = _seats(habit, day, seat_dice)
                for question, view in views.items():
                    made += recording.forecast(ledger, question, name, view).added
        if day == 18:
            recording.withdraw(ledger, "turnout", "chen")
        if day % 7 == 6:
            each_week(day // 7 + 1, made)


def declare(ledger: Ledger, clock: StoryClock) -> None:
    """Records the outcomes, one of them wrongly."""
    clock.go_to(VOTE, 23)
    outcomes = {race.id: race.winner for race in RACES} | {MISTAKEN: "Tide", SEATS: str(SEATS_WON)}
    known, source = clock.now - timedelta(hours=1), "https://example.org/count"
    for question, outcome in outcomes.items():
        recording.resolve(ledger, question, outcome, known=known, source=source)


def _view(race: Race, habit: Habit, day: int, dice: random.Random) -> list[float]:
    odds = [
        (early + (late - early) * day / VOTE) ** habit.boldness
        * 4 ** (habit.noise * (2 * dice.random() - 1))
        for early, late in zip(race.early, race.late, strict=True)
    ]
    if race.id == MISTAKEN:
        odds[1] *= habit.hunch
    rest = [round(chance / sum(odds), 2) for chance in odds[1:]]
    return [max(round(1 - sum(rest), 2), 0), *rest]


def _seats(habit: Habit, day: int, dice: random.Random) -> list[float]:
    """The 10%, 50% and 90% quantiles. They close in as the vote nears, and most for the bold."""
    median = _EARLY_SEATS + (_LATE_SEATS - _EARLY_SEATS) * day / VOTE
    median += 8 * habit.noise * (2 * dice.random() - 1)
    reach = (5 - 2 * day / VOTE) / habit.boldness
    return [round(median + side * reach) for side in (-1, 0, 1)]
