// Signs entries and sends them. What was signed stays in the outbox until the server settles it,
// and is only ever sent again as the same bytes. A draft stays until its entry has a good receipt.

import { randomHex } from "./keyholders.js";
import { NoAnswer, Refusal, call } from "./api.js";
import { entryOf } from "./entrant.js";
import { alone } from "./storage.js";

const { need, utf8, unhex, hexHash } = Proofs;
const { termsOf, entryMessage } = Signatures;

/** What an entry means, whatever its time and salts. Without values it is a withdrawal. */
export const meaning = (values, why) => JSON.stringify([values ?? null, why || null]);

async function signed({ contest, signer, id }, question, values, why) {
  const made = await contest.renew();
  // The entrant was told that it would be hidden.
  if (values && question.hides && !contest.hides) throw new Refusal({ code: "changed" });
  const about = { question: question.id, forecaster: id };
  const salt = values && contest.hides ? randomHex(16) : undefined;
  const rationale = why ? { salt: randomHex(16), text: why } : undefined;
  const opening = salt && { index: 0, salt, ...about, ...values };
  const plain = salt ? {} : values ?? {};
  const entry = {
    type: values ? "forecast" : "withdrawal", ...about, made,
    ppb: plain.ppb,
    rationale: rationale && (await hexHash(unhex(rationale.salt), utf8(why))),
    quantiles: plain.quantiles,
    decimals: plain.decimals,
    commitment: opening && (await Openings.commitmentTo(opening, true)),
  };
  const terms = await termsOf([contest.genesis, ...question.lines]);
  const signature = await signer.sign(entryMessage(terms, entry));
  const body = JSON.stringify({ ...about, made, terms, signature, ...(values ?? { withdraw: true }), salt, rationale });
  return { id: question.id, title: question.title, lines: question.lines, means: meaning(values, why), body, entry: { ...entry, signature }, opening, why };
}

async function deliver(entrant, sent) {
  const { contest, drafts, outbox, latest } = entrant;
  const reply = await call("v1/entries", { body: sent.body }).catch((error) => {
    if (error instanceof Refusal) outbox.remove(sent.id);
    throw error;
  });
  const { index, text, event: { recorded, ...event }, key } = await contest.check(reply.receipt);
  need(JSON.stringify(event) === JSON.stringify(sent.entry), "Its receipt is for something other than what you sent.");
  const opening = sent.opening && JSON.stringify({ ...sent.opening, index });
  const kept = { index, line: text, opening, rationale: sent.why, receipt: reply.receipt, key, lines: sent.lines };
  await entrant.receipts.add([kept]);
  outbox.remove(sent.id);
  if (drafts.get(sent.id)?.means === sent.means) drafts.remove(sent.id);
  const entry = entryOf({ ...kept, status: reply.status });
  if (entry.status === "counted" && !(latest.get(sent.id)?.index > index)) latest.set(sent.id, entry);
  return entry;
}

/** Records a forecast, or without `values` a withdrawal, on a question as it was shown. Gives its entry. */
export function send(entrant, question, values, why) {
  // Taken first, since a retry may deliver it while this waits for its turn.
  const pressedOn = entrant.outbox.get(question.id);
  return alone("sending", async () => {
    const waiting = entrant.outbox.get(question.id) ?? pressedOn;
    if (waiting?.means === meaning(values, why) && waiting.lines.length === question.lines.length) return deliver(entrant, waiting);
    if (waiting) {
      // The earlier one may be in the log, so its receipt is fetched before another takes its place.
      await deliver(entrant, waiting).catch((error) => {
        if (error instanceof NoAnswer) throw error;
      });
    }
    const sent = await signed(entrant, question, values, why);
    entrant.outbox.set(question.id, sent);
    return deliver(entrant, sent);
  });
}

/** Sends all that waits. Gives `{sent, entry}` or `{sent, error}` for each that the server answered. */
export function sendWaiting(entrant) {
  return alone("sending", async () => {
    const results = [];
    for (const sent of entrant.outbox.all()) {
      const result = await deliver(entrant, sent).then((entry) => ({ entry }), (error) => ({ error }));
      if (result.error instanceof NoAnswer) break;
      results.push({ sent, ...result });
    }
    return results;
  });
}
