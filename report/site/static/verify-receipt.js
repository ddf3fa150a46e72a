// Reads a receipt as a reader pastes it, and judges it against a log.
"use strict";

const Receipts = (() => {
  const { Failure, NotChecked, need, expect, count, utf8, same, decode, parseObject, unbase64 } = Proofs;
  const { leaf, follow, parseCheckpoint, linesBy, checkSignature } = Proofs;
  const { MAX_DECIMALS, commitmentTo } = Openings;
  const HEADER = "c2sp.org/tlog-proof@v1";
  const MAX_PASTED = 400000;
  const HASH = "(?:[A-Za-z0-9+/] ?){43}=";
  const LAYOUT = new RegExp(`^ extra ([A-Za-z0-9+/= ]+?) index (\\d{1,15}) ((?:${HASH} )*)(.+?) (\\d{1,15}) (${HASH}) — (.+)$`);
  const CUT = "That receipt is cut short, or a character was lost. Copy it again, from its first line to the last that begins with a dash.";

  const squeezed = (text) => text.replaceAll(" ", "");
  const unquoted = (pasted) => pasted.split("\n").map((line) => line.replace(/^[\s>]+/, "")).join(" ").replace(/\s+/g, " ");

  /** Mail may indent, quote and wrap lines, so the parts are told by their form and not their lines. */
  function parse(pasted) {
    expect(pasted.length <= MAX_PASTED, "That is too long for a receipt. Paste one receipt alone.");
    const [, body, ...more] = unquoted(pasted.replace(/\p{Cf}/gu, "")).split(HEADER);
    expect(body !== undefined, `That is not a receipt: one starts with the line ${HEADER}.`);
    expect(!more.length, "That is more than one receipt. Paste them one at a time.");
    const parts = LAYOUT.exec(body);
    expect(parts, CUT);
    const [extra, index, hashes, origin, size, root] = parts.slice(1, 7).map(squeezed);
    // Only the log's own lines are kept. Witnesses are not checked, and a letter may go on below.
    const signatures = parts[7].split(" — ").map(squeezed).filter((line) => line.startsWith(origin))
      .flatMap((line) => /^[A-Za-z0-9+/]{91}=/.exec(line.slice(origin.length)) ?? []);
    try {
      const note = `${origin}\n${size}\n${root}\n\n${signatures.map((signature) => `— ${origin} ${signature}\n`).join("")}`;
      const line = unbase64(extra, "The event");
      const text = decode(line, "The event");
      const proof = (hashes.match(/.{44}/g) ?? []).map((hash) => unbase64(hash, "A hash"));
      return { line, text, event: parseObject(text, "The event"), index: Number(index), proof, checkpoint: parseCheckpoint(utf8(note)) };
    } catch (error) {
      throw error instanceof Failure ? new NotChecked(CUT) : error;
    }
  }

  /** The proofs in one person's file of receipts, and its openings by index. Nothing for other text. */
  function inLetter(pasted) {
    const [words, ...proofs] = pasted.split(HEADER);
    if (!proofs.length || !/^[\s>]*Receipt from /m.test(words)) return undefined;
    // An id may hold a brace, so an opening runs to the last one before the next opening.
    const found = words.split(/^[ \t>]*(?=\{"index":)/m).map((piece) => /^\{"index":(\d+),[^]*\}/.exec(piece)).filter(Boolean);
    return { proofs: proofs.map((proof) => HEADER + proof), openings: new Map(found.map(([line, index]) => [Number(index), line])) };
  }

  const signerAmong = ({ checkpoint }, keys) => keys.find((key) => linesBy(checkpoint, key).length);

  /** Checks a receipt by itself: the key signed a log that has this event at this index. */
  async function open({ line, index, proof, checkpoint }, key) {
    try {
      await checkSignature(checkpoint, key);
      const reached = await follow(proof, await leaf(line), BigInt(index), checkpoint.size);
      need(same(reached, checkpoint.root), "The proof does not lead from this event to the signed root.");
    } catch (error) {
      throw error instanceof Failure ? new Failure(`This receipt is not as the organiser signed it. ${error.message}`) : error;
    }
  }

  /** A pasted opening, if it is the one that the receipt commits to. Nothing if none was pasted. */
  async function openingOf({ event, index }, pasted) {
    const bare = (text) => text.replace(/[\s>\p{Cf}]/gu, "");
    if (!bare(pasted)) return undefined;
    expect(event.commitment, "This receipt is not of a hidden forecast, so it has no opening. Empty that box.");
    let given;
    try {
      given = JSON.parse(bare(pasted));
    } catch {
      // It is told below.
    }
    expect(given?.salt, "That is not an opening. Paste the one line of the file whose name ends in .opening, whole.");
    // Mail may wrap a line within a name, so the names are spelt as the event has them.
    const opening = { ...given, question: event.question, forecaster: event.forecaster };
    const isOwn = bare(JSON.stringify(opening)) === bare(pasted) && given.index === index && (await commitmentTo(opening, event.signature)) === event.commitment;
    need(isOwn, `The opening is not the one that event ${index} commits to. It was changed, or belongs to another receipt.`);
    return given;
  }

  function holds(log, receipt) {
    const { line } = log.wanted.get(receipt);
    return line && same(line, receipt.line);
  }

  /** Whether a log has an opened receipt's event: false if the log ends before it. A Failure if they disagree. */
  function isIn(log, receipt, key) {
    const { event, index, checkpoint } = receipt;
    const size = Number(checkpoint.size);
    const wasReplaced = key.until < size;
    if (index >= log.size && !wasReplaced) {
      expect(log.last.recorded <= event.recorded, `This log ends before event ${index}, yet is dated later than it. Either the log was rebuilt, or its clock has been corrected since. Keep the receipt, and check it against a later snapshot.`);
      return false;
    }
    const hasEvent = holds(log, receipt);
    if (hasEvent && (size > log.size || same(log.rootAt.get(size), checkpoint.root))) return true;
    need(!wasReplaced, `The log and the receipt disagree, but the receipt’s key had been replaced, at event ${key.until}. Either the log was rebuilt, or someone else has that old key.`);
    const fault = hasEvent ? `one of the other ${count(size - 1, "event")} was changed` : `event ${index} of the receipt was dropped or changed`;
    throw new Failure(`The log was rebuilt: ${fault}. The log’s key signed both. Keep the receipt and download the snapshot: together they prove it.`);
  }

  // Words

  const percent = (ppb) => `${(ppb / 1e7).toLocaleString("en", { maximumFractionDigits: 7 })}%`;
  const MOMENT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium", timeZone: "UTC" });
  const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
  const moment = (time) => (Number.isNaN(Date.parse(time)) ? String(time) : `${MOMENT.format(new Date(time))} UTC`);

  /** A quantile's whole number with its point put back, digit for digit. A date is in days since 1970. */
  function quantile(whole, decimals, quantity) {
    if (!Number.isSafeInteger(whole) || !(Number.isInteger(decimals) && decimals >= 0 && decimals <= MAX_DECIMALS)) return String(whole);
    const date = new Date(Math.round((whole / 10 ** decimals) * 86400) * 1000);
    if (quantity?.type === "date" && !Number.isNaN(date.getTime())) return date % 86400000 ? moment(date.toISOString()) : DAY.format(date);
    const digits = String(Math.abs(whole)).padStart(decimals + 1, "0");
    const point = digits.length - decimals;
    const number = `${Number(digits.slice(0, point)).toLocaleString("en")}.${digits.slice(point)}`.replace(/\.?0*$/, "");
    return `${whole < 0 ? "−" : ""}${number}`;
  }

  function level(levels, at) {
    if (!levels?.[at]) return `Value ${at + 1}:`;
    return levels[at] === 5e8 ? "Median:" : `${percent(levels[at])} level:`;
  }

  /** An event as `[label, words]` pairs. Without a log that defines its question, options have only numbers. */
  function describe(receipt, log) {
    const { event, index, opening } = receipt;
    const { title, latestTitle, quantity, options = [], latestOptions = [] } = log?.wanted.get(receipt).question ?? {};
    const published = log && holds(log, receipt) ? log.openings.found.get(index) : undefined;
    const said = opening ?? published ?? event;
    const hiding = opening ? "Your opening is the one that this event commits to."
      : published ? "They were hidden, and the snapshot has now opened them."
      : "Hidden until the close. To read them, paste the opening that came with the receipt.";
    const option = (at) => {
      const [then, now] = [options[at], latestOptions[at]];
      return then === undefined || then === now ? now ?? `Option ${at + 1}` : `${then} (now “${now}”)`;
    };
    const name = log?.names?.get(log.nameHashes.get(event.forecaster));
    const shares = [said.ppb ?? event.call?.ppb ?? []].flat();
    const values = [said.quantiles ?? []].flat();
    return [
      ["Event", event.type],
      ["Forecaster", name ? `${name} (${event.forecaster})` : event.forecaster],
      ["Question", title ? `${title} (${event.question})` : event.question],
      ["Its title now", latestTitle !== title && (latestTitle ?? "It has none.")],
      ["Probabilities", shares.map((ppb, at) => [option(at), percent(ppb)])],
      ["Quantiles", values.map((whole, at) => [level(quantity?.levels, at), quantile(whole, said.decimals ?? 0, quantity)])],
      ["Unit", values.length && (quantity ? quantity.unit : "Not known without the question. A date is in days since 1970.")],
      ["The values", event.commitment && hiding],
      ["Outcome", event.outcome === null ? "None: the question is void" : event.outcome],
      ["Their key", event.type === "enrolment" && event.key],
      ["Reason", event.reason],
      ["Made", event.made && moment(event.made)],
      ["Recorded", `${moment(event.recorded)}, by the organiser’s clock`],
    ].filter(([, words]) => words?.length);
  }

  return { HEADER, parse, inLetter, signerAmong, open, openingOf, isIn, percent, quantile, describe };
})();
