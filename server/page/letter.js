// An entrant's receipts as one file, in the form that report/export/letters.py writes.

import { label } from "./accounts.js";
import { entryOf } from "./entrant.js";
import { questionOf } from "./questions.js";
import { UNCOUNTED, moment, saidWords } from "./words.js";

const { need } = Proofs;
const { HEADER } = Receipts;

/** Users' words, which can neither start a line of their own nor pass for a proof. */
const inert = (words) => Elements.harmless(words).replace(/[\u2028\u2029]/g, " ").replaceAll(HEADER, HEADER.replace("@", " at "));

const named = ({ index, line }) => `${index} ${line}`;

/**
 * Entries in log order: those that the server `listed`, and those whose receipts are `kept` here.
 * Each has the `proofs` that are kept of it. One that the server does not list as it was is `missing`.
 */
export function together(kept, listed) {
  const found = new Map(listed?.entries.map((entry) => [named(entry), { ...entry, question: listed.questions.get(entry.event.question), proofs: [] }]));
  for (const record of kept) {
    if (!found.has(named(record))) found.set(named(record), { ...entryOf(record), proofs: [], missing: Boolean(listed && record.lines) });
    const entry = found.get(named(record));
    entry.question ??= record.lines && questionOf(record);
    entry.opening = record.opening ?? entry.opening;
    entry.proofs.push(record);
  }
  return [...found.values()].sort((one, other) => one.index - other.index || Boolean(other.missing) - Boolean(one.missing));
}

/** Whether the server has dropped an entry on an open question. It reads the history only if the latest entries leave a doubt. */
export async function hasDropped(entrant) {
  const kept = await entrant.receipts.all();
  const isInDoubt = ({ index, line }) => {
    const { question } = JSON.parse(line);
    const latest = entrant.latest.get(question);
    return entrant.questions.has(question) && !(latest?.index > index) && latest?.line !== line;
  };
  return kept.some(isInDoubt) && together(kept, await entrant.read("latest=false")).some(({ missing }) => missing);
}

/** Checks and keeps the server's receipt for each entry that has none here under the key in force. The originals stay. */
async function prove({ contest, receipts }, entries) {
  const fresh = [];
  for (const entry of entries) {
    if (entry.missing || !entry.question || entry.proofs.some(({ key }) => key === contest.keys.at(-1).written)) continue;
    const { index, text, key } = await contest.check(entry.receipt);
    need(index === entry.index && text === entry.line, `Its receipt for entry ${entry.index} is for something else.`);
    fresh.push({ index, line: text, opening: entry.opening, rationale: entry.rationale, receipt: entry.receipt, key, lines: entry.question.lines });
    entry.proofs.push(fresh.at(-1));
  }
  await receipts.add(fresh);
}

function inWords({ index, event, values, question, status, missing }) {
  const said = question ? `${question.title} — ${saidWords(question, values)}` : "You joined.";
  const remark = missing ? " The server no longer lists it." : UNCOUNTED[status] ? ` It does not count: ${UNCOUNTED[status]}.` : "";
  return `${inert(`• ${said}`)}\n  Event ${index}, recorded ${moment(event.recorded)}.${remark}`;
}

/**
 * The file's `text`, its `count` of entries, and how many of them are `missing`. It has every receipt that is kept here.
 * Where the server gave no others, `error` says why.
 */
export async function letterFor(entrant) {
  const kept = await entrant.receipts.all();
  let entries, error;
  try {
    entries = together(kept, await entrant.read("receipts=true"));
    await prove(entrant, entries);
  } catch (failure) {
    [entries, error] = [entries ?? together(kept), failure];
  }
  entries = entries.filter(({ proofs }) => proofs.length);
  if (!entries.length) throw error ?? new Error("You have sent nothing yet.");
  const proofs = entries.flatMap((entry) => entry.proofs);
  const keys = new Set(proofs.map(({ key }) => key));
  // A checker finds an opening by its index, so those of entries that share one stand apart, among the words.
  const isShared = ({ index }, at) => [at - 1, at + 1].some((near) => entries[near]?.index === index);
  const openings = entries.flatMap((entry, at) => (isShared(entry, at) ? [] : entry.opening ?? []));
  const described = (entry, at) => inWords(entry) + (isShared(entry, at) && entry.opening ? `\n  Its opening: ${inert(entry.opening)}` : "");
  const parts = [
    inert(`Receipt from ${entrant.contest.origin} for ${label(entrant)}${entrant.name ? ` (${entrant.id})` : ""}`),
    entries.map(described).join("\n"),
    "Keep this file. The words above are not signed; the proofs below are. To check them, paste all of\nit into the Verify page of the contest’s site, or give the organiser’s published key to:\n"
      + `foreseal check-receipt FILE --key KEY${keys.size > 1 ? " --against SNAPSHOT" : ""}`,
    ...(openings.length ? [`Until a seal opens them, these lines show what you said. Keep them to yourself.\n${openings.join("\n")}`] : []),
    proofs.map(({ receipt }) => receipt).join("\n"),
  ];
  return { text: parts.join("\n\n"), count: entries.length, missing: entries.filter(({ missing }) => missing).length, error };
}
