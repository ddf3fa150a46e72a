// A question as its lines in the log define it. Those are what a signature binds, so nothing else is shown.

const { need } = Proofs;

/** The question as it now stands, with its `lines`, its `corrections` and whether it `hides` forecasts. */
export function questionOf({ lines, public_after: publicAfter }) {
  const [definition, ...corrections] = lines.map((line) => JSON.parse(line));
  const question = { ...definition, options: [...(definition.options ?? [])] };
  need(definition.type === "question", "The server sent a question that is none.");
  for (const { change } of corrections) {
    const { kind, question: id, ...fields } = change ?? {};
    need(id === definition.id && Signatures.REWORDING.includes(kind), "The server sent a correction that is not this question’s.");
    if (kind === "question") Object.assign(question, fields);
    if (kind === "option") question.options.push(fields.option);
    if (kind === "respell") question.options = question.options.map((name) => (name === fields.option ? fields.to : name));
  }
  return { ...question, title: question.title || question.id, lines, corrections, hides: publicAfter === "close" };
}

/** How many of a question's corrections came before a time. */
export const correctionsBy = ({ corrections }, time) => corrections.filter(({ recorded }) => recorded <= time).length;
