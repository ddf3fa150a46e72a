// Connects the verify page's forms to the checks, and words the verdicts. All is shown as text.
"use strict";

(() => {
  const { Failure, NotChecked, need, expect, count, listed } = Proofs;
  const { element, verdict } = Elements;
  const CHECKS = {
    files: "The files",
    root: "The events",
    signature: "The signature",
    texts: "The texts",
    openings: "The hidden forecasts",
    entrants: "The entrants’ signatures",
    scores: "The scores file",
    identity: "The log you meant",
    boards: "The boards",
    downloads: "The downloads",
  };
  const MARKS = { good: "✓ Passed", bad: "✗ Failed", open: "– Not made" };
  const UNTIED = "Consistent, but tied to nothing.";
  const PASTE = "A forger could have signed all of this. Paste a key or a hash from the organiser.";

  const field = (id) => document.getElementById(id);
  const known = JSON.parse(field("against").dataset.known);

  const checklist = (checks) =>
    element("ol", "checks", ...checks.map(({ name, state, detail }) =>
      element("li", "", element("span", state, MARKS[state]), element("span", "", element("b", "", `${CHECKS[name]}. `), detail)),
    ));

  const chosen = (signal) => (field("from-folder").checked ? Sources.folder([...field("folder").files]) : Sources.site(signal));
  const first = (checks, state) => checks.find((check) => check.state === state);

  // A snapshot

  function notCompared({ snapshot, site }, log, skipped) {
    const tops = new Set(snapshot.names?.map((name) => name.split("/")[0]));
    const strays = [...tops].filter((name) => !name.startsWith(".") && !known.files.includes(name));
    return [
      site ? "the boards’ intervals and likely ranks; every other table, chart and sentence on the site" : "any site’s pages and downloads",
      ...skipped,
      log.withheld && `${count(log.withheld, "text")} that the snapshot withholds`,
      !snapshot.names && "any other file that the server keeps beside the snapshot",
      strays.length && `${listed(strays.slice(0, 5))}${strays.length > 5 ? " and more" : ""}, which the folder also holds`,
    ].filter(Boolean).join("; ");
  }

  function notShownBySignatures({ unsigned, replaced }) {
    return [
      "that each entrant holds the key enrolled for them, or that all that they sent is here and counts",
      replaced && `who holds the ${count(replaced, "key")} that the organiser enrolled in place of another`,
      unsigned && `who made the ${count(unsigned, "unsigned entry").replace(/ys$/, "ies")}, of forecasters who had no key`,
    ].filter(Boolean).join("; ");
  }

  async function snapshotResult(job) {
    const sources = chosen(job.signal);
    const { checks, log } = await Snapshots.check(sources.snapshot, job);
    const subject = sources.path ? `The snapshot in “${sources.path}”` : "This site’s snapshot";
    const said = (...words) => [verdict(...words), checklist(checks)];
    if (first(checks, "bad")) {
      const isOtherLog = checks.every(({ name, state }) => (name === "identity") === (state === "bad"));
      const isForged = checks.every(({ name, state }) => (name === "entrants") === (state === "bad"));
      const cause = isOtherLog ? "is not the log that your key or hash names. If you pasted the right one, do not rely on this copy."
        : isForged ? "is signed by its log’s key, but breaks the rules for what entrants sign. Do not rely on it."
        : "is not as it was sealed. Do not rely on this copy.";
      return said("bad", "Failed.", `${subject} ${cause}`);
    }
    if (first(checks, "open")) return [verdict("open", "Not checked.", first(checks, "open").detail)];

    const { checks: more = [], skipped = [] } = sources.site ? await Sites.compare(sources.site, log, job) : {};
    checks.push(...more);
    if (first(checks, "bad")) return said("bad", "Failed.", `${subject} passes its own checks, but the site shows something else. Do not rely on its pages or downloads.`);
    if (first(checks, "open")) return said("open", "Not checked.", `${subject} passes its own checks. ${first(checks, "open").detail}`);

    const limits = [
      ["Not recomputed:", "whether the scores follow from the forecasts, and whether every event keeps the rules and agrees with its texts. Timestamps and witnesses were not checked."],
      ["Not compared:", `${notCompared(sources, log, skipped)}.`],
    ];
    if (log.signatures.applies) limits.unshift(["Not shown by entrants’ signatures:", `${notShownBySignatures(log.signatures)}.`]);
    if (log.openings.hidden) limits.unshift(["Still hidden:", `the values of ${count(log.openings.hidden, "forecast")}, until the close. The seal fixes them.`]);
    if (!job.pin.key && !job.pin.hash) return said("open", UNTIED, PASTE, ...limits);
    const tie = log.pinnedSeal ? `extends the seal “${log.pinnedSeal.name}”, whose hash you gave, and is signed by that log’s key`
      : job.pin.key ? "is as it was sealed, in the log whose key you gave" : "is the one whose hash you gave";
    const shown = sources.site ? " The site’s boards and downloads agree with it." : "";
    const signed = log.signatures.signed ? ` Entrants’ keys made ${count(log.signatures.signed, "signature")} in it, and none fails.` : "";
    return said("good", "Verified.", `${subject} ${tie}. Its seal is “${log.last.name}”, of ${String(log.last.recorded).slice(0, 10)}.${signed}${shown}`, ...limits);
  }

  // A receipt

  function described(receipt, log) {
    const option = ([name, share]) => element("span", "option", element("bdi", "", name), " ", element("b", "", share));
    const rows = Receipts.describe(receipt, log).flatMap(([label, words]) => [
      element("dt", "", label),
      element("dd", "", ...(Array.isArray(words) ? words.flatMap((share) => [option(share), " "]) : [element("bdi", "", words)])),
    ]);
    const line = element("details", "", element("summary", "", "The event as it was signed"), element("pre", "", receipt.text));
    return [element("dl", "details", ...rows), line];
  }

  /** `{log, identity}` if the chosen log is signed and whole, or `{unread}` with why it could not be read. */
  async function logFor(receipts, job) {
    try {
      const { checks, log } = await Snapshots.check(chosen(job.signal).snapshot, { ...job, receipts });
      const own = checks.filter(({ name }) => ["files", "root", "signature", "scores"].includes(name));
      need(!first(own, "bad"), `The log is not as it was sealed, so the receipt could not be looked up in it. ${first(own, "bad")?.detail}`);
      expect(!first(own, "open"), first(own, "open")?.detail);
      return { log, identity: checks.find(({ name }) => name === "identity") };
    } catch (error) {
      if (!(error instanceof NotChecked)) throw error;
      return { unread: error.message };
    }
  }

  async function proofResult(receipt, opening, { log, identity, unread }, job) {
    const { index, checkpoint: { origin, size } } = receipt;
    const key = log && Receipts.signerAmong(receipt, log.keys);
    const open = async (signer) => {
      await Receipts.open(receipt, signer);
      receipt.opening = await Receipts.openingOf(receipt, opening);
    };

    if (!key) {
      let why = unread ?? `The receipt is from ${origin}, and this log is ${log.genesis.origin}. Check it on that log’s site.`;
      if (log?.genesis.origin === origin) {
        need(size > log.size, `The receipt is signed by a key that this log has never had. One of the two is not the organiser’s. ${identity?.detail ?? ""}`);
        why = "The receipt is newer than this snapshot, and signed by another key. The key may have changed since: check it against a later snapshot.";
      }
      expect(job.pin.key && Receipts.signerAmong(receipt, [job.pin.key]), why);
      await open(job.pin.key);
      return [verdict("open", "Signed, but not found in a log.", `Your key signed this as event ${index}. ${why}`), ...described(receipt)];
    }

    need(identity?.state !== "bad", `The receipt is from this log, but that is not the log that your key or hash names. ${identity?.detail}`);
    await open(key);
    const untied = identity ? [] : [["Tied to nothing:", PASTE]];
    let found;
    try {
      found = Receipts.isIn(log, receipt, key);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return [verdict("bad", "Failed.", error.message), ...described(receipt)];
    }
    const seal = `the seal “${log.last.name}”`;
    if (!found) {
      const words = `The log’s key signed this as event ${index}, after ${seal}. Keep the receipt, and check it again after the next seal.`;
      return [verdict("open", "Signed, but not yet sealed here.", words, ...untied), ...described(receipt, log)];
    }
    const place = `This is event ${index} of the ${log.size.toLocaleString("en")} in ${seal}, just as the receipt has it.`;
    const later = size > log.size ? "; and the events that the receipt covers beyond this seal" : "";
    const limit = ["Not shown:", `whether it counts towards a score, or was later replaced or excluded${later}.`];
    const summary = identity ? verdict("good", "Verified.", `${place} ${identity.detail}`, limit) : verdict("open", UNTIED, `${place} ${PASTE}`, limit);
    return [summary, ...described(receipt, log)];
  }

  /** A person's file has several proofs. The worst verdict leads, and each forecast follows with its own. */
  async function receiptResult(job) {
    const pasted = field("proof").value;
    const letter = Receipts.inLetter(pasted);
    const receipts = (letter?.proofs ?? [pasted]).map(Receipts.parse);
    const read = await logFor(receipts, job);
    if (!letter) return proofResult(receipts[0], field("opening").value, read, job);
    const results = [];
    for (const receipt of receipts) {
      const shown = await proofResult(receipt, letter.openings.get(receipt.index) ?? "", read, job).catch((error) => [verdictOn(error)]);
      job.signal.throwIfAborted();
      results.push({ shown, state: shown[0].classList[1], isQuestion: receipt.event.type === "question" });
    }
    const worst = first(results, "bad") ?? first(results, "open") ?? results[0];
    const word = worst.shown[0].querySelector("b").textContent;
    const alike = results.filter(({ shown }) => shown[0].querySelector("b").textContent === word).length;
    const limit = ["Not compared:", "the words at the top of the file, which are not signed. What was signed is told below."];
    const told = results.filter(({ state, isQuestion }) => !isQuestion || state === "bad" || results.every((each) => each.isQuestion));
    return [verdict(worst.state, word, `That holds for ${alike} of the ${count(results.length, "proof")} in this file.`, limit), ...told.flatMap(({ shown }) => shown)];
  }

  // The forms

  function verdictOn(error) {
    if (error instanceof Failure) return verdict("bad", "Failed.", error.message);
    const cause = error.name === "NotSupportedError" ? "This browser is too old to check Ed25519 signatures." : error.message;
    return verdict("open", "Not checked.", cause);
  }

  /** No control is disabled during a check, since that would take the focus from it. */
  function connect(form, result) {
    const [start, stop] = form.querySelectorAll("button");
    const show = (...children) => form.querySelector(".result").replaceChildren(...children);
    let running;

    function end(...children) {
      running?.abort();
      if (document.activeElement === stop) start.focus();
      stop.hidden = true;
      show(...children);
    }

    start.disabled = false;
    stop.addEventListener("click", () => end(verdict("open", "Not checked.", "You stopped the check.")));
    // A verdict must never stand beside an input that it was not about.
    for (const inputs of [form, field("against")]) inputs.addEventListener("input", () => end());
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      running?.abort();
      const { signal } = (running = new AbortController());
      const progress = (words) => {
        signal.throwIfAborted();
        show(element("p", "about", words));
      };
      stop.hidden = false;
      progress("Reading the snapshot…");
      const run = async () => {
        expect(crypto.subtle, "Browsers offer WebCrypto only on https pages.");
        return result({ known, signal, progress, pin: await Proofs.parsePin(field("pin").value) });
      };
      const children = await run().catch((error) => [verdictOn(error)]);
      if (!signal.aborted) end(...children);
    });
  }

  function showChoice({ target }) {
    if (target === field("folder")) field("from-folder").checked = true;
    if (target === field("from-site")) field("folder").value = "";
    field("folder").hidden = !field("from-folder").checked;
  }

  field("against").addEventListener("input", showChoice);
  // Going back to a page restores its choice, and fires no input event.
  addEventListener("pageshow", showChoice);
  connect(field("snapshot"), snapshotResult);
  connect(field("receipt"), receiptResult);
})();
