"""The names of the tables of the numbers board, of which no two are alike."""

from collections.abc import Iterable

from foreseal.schemas.frozen.events import Question
from foreseal.schemas.frozen.quantities import QuantityType
from foreseal.schemas.frozen.scores import NumberTable, table_name
from foreseal.schemas.state import State

# What a table's questions have in common: category, type, unit and scale.
TableKey = tuple[str | None, QuantityType, str | None, str]


def key_of(table: NumberTable) -> TableKey:
    """What tells a table from the others."""
    return table.category, table.type, table.unit, table.scale


def table_names(*boards: Iterable[TableKey]) -> dict[TableKey, str]:
    """A name for each table. A category and a unit can be spelt alike: "seats", "seats (2)".

    The plain name goes to a table of the earlier board, and there to one that has a category.
    """
    names, taken = dict[TableKey, str](), set[str]()
    for keys in boards:
        for key in sorted(keys, key=lambda key: key[0] is None):
            if key not in names:
                name, number = table_name(*key), 2
                while name in taken:
                    name, number = f"{table_name(*key)} ({number})", number + 1
                names[key] = name
                taken.add(name)
    return names


def question_tables(state: State) -> list[str | None]:
    """By question number: the name of its table, if it is asked as quantiles."""
    keys = {id: key for id, asked in state.questions.items() if (key := _key_for(asked))}
    on_board = (key for id, key in keys.items() if state.status(id) == "resolved")
    names = table_names(on_board, keys.values())
    return [names[keys[id]] if id in keys else None for id in state.questions]


def _key_for(question: Question) -> TableKey | None:
    if not ((asked := question.quantity) and asked.levels):
        return None
    return question.category, asked.type, asked.unit, asked.scale or "linear"
