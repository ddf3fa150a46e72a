// An entrant's receipts as one file, in the form that report/export/letters.py writes.

import { label } from "./accounts.js";
import { entryOf } from "./entrant.js";
import { questionOf } from "./questions.js";
import { UNCOUNTED, moment, saidWords } from "./words.js";

const { need } = Proofs;
const { HEADER } = Receipts;

/** Users' words, which can neither start a line of their own nor pass for a proof. */
const inert = (words) => Elements.harmless(words).replace(/[\u2028\u2029]/g, " ").replaceAll(HEADER, HEADER.replace("@", " at "));

/**
 * Entries in log order: those that the server `listed`, and those whose receipts are `kept` here.
 * One that is kept and that the server does not list as it was is `missing`.
 */
export function together(kept, listed) {
  const lines = new Map(listed?.entries.map(({ index, line }) => [index, line]));
  const own = new Map(kept.map((record) => [record.index, record]));
  const told = (listed?.entries ?? []).map((entry) => ({ ...entry, question: listed.questions.get(entry.event.question), kept: own.get(entry.index)?.line === entry.line ? own.get(entry.index) : undefined }));
  const others = kept.filter(({ index, line }) => lines.get(index) !== line).map((record) => (
    { ...entryOf(record), question: record.lines && questionOf(record), kept: record, missing: Boolean(listed && record.lines) }
  ));
  return [...told, ...others].sort((one, other) => one.index - other.index);
}

/** Each entry with a checked receipt: the kept one, unless the server has one under a newer key. */
async function proved({ contest, receipts }, entries) {
  const found = [], fresh = [];
  for (const entry of entries) {
    if (entry.kept && (entry.kept.key === contest.keys.at(-1).written || !entry.receipt || entry.receipt === entry.kept.receipt)) {
      found.push({ ...entry, receipt: entry.kept.receipt, key: entry.kept.key });
      continue;
    }
    const { index, text, key } = await contest.check(entry.receipt);
    need(index === entry.index && text === entry.line, `Its receipt for entry ${entry.index} is for something else.`);
    found.push({ ...entry, key });
    fresh.push({ index, line: text, opening: entry.opening, rationale: entry.rationale, receipt: entry.receipt, key, lines: entry.question.lines });
  }
  await receipts.add(fresh);
  // The server gives no later receipt for joining, and one under an older key would need a snapshot to check the file.
  const keys = new Set(found.filter(({ question }) => question).map(({ key }) => key));
  return found.filter(({ key }) => !keys.size || keys.has(key));
}

function inWords({ index, event, values, question, status }) {
  const said = question ? `${question.title} — ${saidWords(question, values)}` : "You joined.";
  return `${inert(`• ${said}`)}\n  Event ${index}, recorded ${moment(event.recorded)}.${UNCOUNTED[status] ? ` It does not count: ${UNCOUNTED[status]}.` : ""}`;
}

/** The file's `text` and its `count` of receipts. Where the server failed, `error` says how, and it has those kept here. */
export async function letterFor(entrant) {
  const kept = await entrant.receipts.all();
  let entries, error;
  try {
    entries = await proved(entrant, together(kept, await entrant.read("receipts=true")));
  } catch (failure) {
    [entries, error] = [together(kept), failure];
  }
  if (!entries.length) throw error ?? new Error("You have sent nothing yet.");
  const keys = new Set(entries.map(({ key }) => key));
  const openings = entries.flatMap(({ opening }) => opening ?? []);
  const parts = [
    inert(`Receipt from ${entrant.contest.origin} for ${label(entrant)}${entrant.name ? ` (${entrant.id})` : ""}`),
    entries.map(inWords).join("\n"),
    "Keep this file. The words above are not signed; the proofs below are. To check them, paste all of\nit into the Verify page of the contest’s site, or give the organiser’s published key to:\n"
      + `foreseal check-receipt FILE --key KEY${keys.size > 1 ? " --against SNAPSHOT" : ""}`,
    ...(openings.length ? [`Until a seal opens them, these lines show what you said. Keep them to yourself.\n${openings.join("\n")}`] : []),
    entries.map(({ receipt }) => receipt).join("\n"),
  ];
  return { text: parts.join("\n\n"), count: entries.length, error };
}
