// Checks a snapshot. It touches neither the page nor the network: a source hands it the files.
"use strict";

const Snapshots = (() => {
  const { HASHES_AT_ONCE, need, expect, attempt, count, utf8, unhex, same, decode, parseObject } = Proofs;
  const { hexHash, splitLines, root, subtrees, chainOfKeys, parseCheckpoint, checkSignature } = Proofs;
  const LINES_PER_FILE = 65536;
  const MAX_TEXT = 1000000;

  const eventFile = (number) => `events/${String(number).padStart(6, "0")}.jsonl`;
  const placeOf = (index) => `Line ${(index % LINES_PER_FILE) + 1} of ${eventFile(Math.floor(index / LINES_PER_FILE))}`;
  const own = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);

  // Events

  /** Adds the hashes of a value's texts to `held`. Names the first type or field that `shape` lacks. */
  function unknownIn(value, shape, held) {
    if (shape === "plain" || value === null) return null;
    if (Array.isArray(value)) return value.map((item) => unknownIn(item, shape, held)).find(Boolean);
    if (shape === "text") {
      held.add(value);
      return null;
    }
    const fields = shape.tag ? own(shape.variants, value[shape.tag]) : shape.fields;
    if (!fields) return `the ${shape.tag} “${value[shape.tag]}”`;
    for (const name in value) {
      if (name === shape.tag) continue;
      const unknown = own(fields, name) ? unknownIn(value[name], fields[name], held) : `the field “${name}”`;
      if (unknown) return unknown;
    }
    return null;
  }

  /** Keeps what the checks, and the words for a receipt, need of the event at `log.size`. */
  function take(log, event) {
    const { change } = event;
    log.genesis ??= event;
    log.last = event;
    log.openings.take(log.size, event);
    log.signatures?.take(log.size, event);
    if (event.type === "rotation") log.rotations.push([log.size, event]);
    if (event.type === "erasure") [event.hashes].flat().forEach((hash) => log.erased.add(hash));
    if (event.type === "forecaster" && event.name) log.nameHashes.set(event.id, event.name);
    if (change?.kind === "forecaster" && "name" in change) log.nameHashes.set(change.forecaster, change.name);
    if (event.type === "question" || change) for (const each of log.wanted.values()) follow(each, event, log.size);
  }

  /** Keeps a wanted event's question, both as it was then and as it is now. */
  function follow(wanted, event, index) {
    const [{ question }, { change }] = [wanted, event];
    if (event.type === "question" && event.id === wanted.asked) {
      const options = [event.options ?? []].flat();
      wanted.question = { options, latestOptions: [...options], quantity: event.quantity, title: event.title, latestTitle: event.title };
    } else if (question && change?.question === wanted.asked) {
      if (change.kind === "option") question.latestOptions.push(change.option);
      if (change.kind === "respell") question.latestOptions = question.latestOptions.map((name) => (name === change.option ? change.to : name));
      if (change.kind === "question" && "title" in change) question.latestTitle = change.title;
      if (index < wanted.index) Object.assign(question, { title: question.latestTitle, options: [...question.latestOptions] });
    }
  }

  function readEvent(log, line, where, known) {
    const text = decode(line, where);
    const event = parseObject(text, where);
    need(typeof event.type === "string", `${where} is not an event.`);
    const isOtherFormat = event.type === "genesis" && event.format !== 1;
    const unknown = isOtherFormat ? `format ${event.format}` : unknownIn(event, known.events, log.held);
    expect(!unknown, `${where} has ${unknown}, which this page does not know. Use the command of a newer Foreseal.`);
    // A field given twice would mean one thing here, and may mean another elsewhere.
    need(JSON.stringify(event) === text, `${where} is not spelt as the format requires.`);
    return event;
  }

  // Files

  function parseSums(bytes) {
    const lines = splitLines(bytes, "SHA256SUMS").map((line) => decode(line, "SHA256SUMS"));
    need(lines.length > 1, "SHA256SUMS lists no events.");
    return lines.map((line, at) => {
      const name = at === lines.length - 1 ? "scores.json" : eventFile(at);
      const listed = /^[0-9a-f]{64}$/.test(line.slice(0, 64)) && line.slice(64) === `  ${name}`;
      need(listed, `Line ${at + 1} of SHA256SUMS is not a hash of ${name}.`);
      return { name, hash: line.slice(0, 64) };
    });
  }

  /** The hash that a seal had when it was the last event. `upToIt` is its file as far as its line. */
  async function sealHash(log, name, upToIt, seal) {
    const earlier = [...log.files].filter(([other]) => other.startsWith("events/") && other < name);
    const files = [...earlier, [name, { hash: await hexHash(upToIt) }], ["scores.json", { hash: seal.scores }]];
    return hexHash(utf8(files.map(([file, { hash }]) => `${hash}  ${file}\n`).join("")));
  }

  async function scanEvents(log, name, bytes, isLast, { known, pin, progress }) {
    const lines = splitLines(bytes, name);
    const fits = lines.length === LINES_PER_FILE || (isLast && lines.length > 0 && lines.length < LINES_PER_FILE);
    need(fits, `${name} has the wrong number of lines, ${lines.length}.`);
    const first = log.size;
    let end = 0;
    for (const [number, line] of lines.entries()) {
      end += line.length + 1;
      let event;
      try {
        event = readEvent(log, line, `Line ${number + 1} of ${name}`, known);
        take(log, event);
      } catch (error) {
        // The hashes come first: they tell an event that was changed from one of a later release.
        log.unread ??= error;
      }
      log.size += 1;
      if (event?.type === "seal" && pin.hash && pin.hash !== log.hash && !log.pinnedSeal) {
        const hash = await sealHash(log, name, bytes.subarray(0, end), event);
        if (hash === pin.hash) log.pinnedSeal = { name: event.name, size: log.size };
      }
    }
    await log.openings.before(isLast ? Infinity : log.size);
    await log.signatures?.settle(progress);
    log.roots.push(...(await subtrees(lines)));
    for (const wanted of log.wanted.values()) {
      const { index, size } = wanted;
      if (first <= index && index < log.size) wanted.line = lines[index - first].slice();
      if (first < size && size <= log.size && !log.rootAt.has(size)) {
        const whole = Math.floor(size / HASHES_AT_ONCE);
        const rest = await subtrees(lines.slice(whole * HASHES_AT_ONCE - first, size - first));
        log.rootAt.set(size, await root([...log.roots.slice(0, whole), ...rest]));
      }
    }
  }

  async function expectEvents(source) {
    if (source.names ? source.names.some((name) => name.startsWith("events/")) : await source.has(eventFile(0))) return;
    expect(!(await source.has("embargo.json")), "This snapshot is under embargo, so it has no events yet. “foreseal verify” checks its signature. Check it here once it is revealed.");
    expect((await source.has("SHA256SUMS")) || (await source.has("checkpoint")), "There is no snapshot here. Choose a folder that holds SHA256SUMS, checkpoint and events.");
  }

  /** One pass over the files, holding one of events and one of openings at a time. */
  async function scan(source, job) {
    const log = {
      size: 0, roots: [], rotations: [], faults: [],
      // A receipt's verdict says nothing of entrants' signatures, which are slow to check.
      signatures: job.receipts.length ? undefined : new Signatures.Checker(),
      files: new Map(), nameHashes: new Map(), held: new Set(), erased: new Set(), rootAt: new Map(),
      wanted: new Map(job.receipts.map((receipt) => [receipt, { index: receipt.index, size: Number(receipt.checkpoint.size), asked: receipt.event.question }])),
    };
    const noted = async (name, bytes) => {
      need(bytes, `${name} is missing.`);
      log.files.set(name, { hash: await hexHash(bytes), length: bytes.length });
      return bytes;
    };
    const required = async (name) => noted(name, await source.read(name));
    async function* openingFiles() {
      for await (const [name, bytes] of Sources.filesIn(source, "openings", 0)) yield [name, await noted(name, bytes)];
    }
    log.openings = new Openings.Checker(openingFiles(), new Set(job.receipts.map(({ index }) => index)));
    const listed = parseSums(await required("SHA256SUMS"));
    log.hash = log.files.get("SHA256SUMS").hash;
    log.listed = listed.length;
    for (const [at, { name, hash }] of listed.entries()) {
      job.progress(`Hashing file ${at + 1} of ${listed.length}…`);
      const bytes = await required(name);
      if (log.files.get(name).hash !== hash) log.faults.push(`${name} is not as listed in SHA256SUMS.`);
      if (name === "scores.json") log.scores = bytes;
      else await scanEvents(log, name, bytes, at === listed.length - 2, job);
    }
    log.note = await source.read("checkpoint");
    need(log.note, "checkpoint is missing.");

    // A web server lists no folder, so there only the next file can be looked for.
    const next = eventFile(listed.length - 1);
    const present = source.names ?? ((await source.has(next)) ? [next] : []);
    const added = present.find((name) => /^events\/[^.]/.test(name) && !log.files.has(name));
    if (added) log.faults.push(`${added} is not in SHA256SUMS.`);
    return log;
  }

  // Checks

  async function checkRoot(log, checkpoint) {
    need(checkpoint.size === BigInt(log.size), `The checkpoint covers ${checkpoint.size} events, but there are ${log.size}.`);
    need(same(await root(log.roots), checkpoint.root), "The events do not hash to the checkpoint's root.");
  }

  async function* textLines(source) {
    const numbered = (name, bytes) => splitLines(bytes, name).map((line, at) => [line, `Line ${at + 1} of ${name}`]);
    yield* numbered("texts.jsonl", (await source.read("texts.jsonl")) ?? new Uint8Array());
    for await (const file of Sources.filesIn(source, "texts", 1)) yield* numbered(...file);
  }

  /** Checks a source's texts. Gives the hashes found, and the names among the texts. */
  async function checkTexts(log, source) {
    const found = new Set(), names = new Map(), nameHashes = new Set(log.nameHashes.values());
    for await (const [line, where] of textLines(source)) {
      const written = decode(line, where);
      const { hash, salt, text } = parseObject(written, where);
      need(typeof salt === "string" && /^[0-9a-f]{32}$/.test(salt) && typeof text === "string", `${where} lacks a salt or a text.`);
      need(JSON.stringify({ hash, salt, text }) === written && text.isWellFormed(), `${where} is not spelt as the format requires.`);
      need(text.length <= MAX_TEXT || [...text].length <= MAX_TEXT, `${where} is too long.`);
      need((await hexHash(unhex(salt), utf8(text))) === hash, `${where} does not match its hash.`);
      need(log.held.has(hash), `${where} is not the log’s: no event holds its hash.`);
      found.add(hash);
      if (nameHashes.has(hash)) names.set(hash, text);
    }
    return { found, names };
  }

  function checkPin(log, { hash, key }) {
    if (hash === log.hash) return "Your hash is this seal’s.";
    need(log.keys, "The log’s keys are not in order, so nothing can vouch for it.");
    if (hash) {
      need(log.pinnedSeal, `No seal of this log has your hash. The latest has ${log.hash}.`);
      const { name, size } = log.pinnedSeal;
      return `Your hash is that of the earlier seal “${name}”, and fixes the first ${count(size, "event")}. This log extends it by ${count(log.size - size, "event")}, for which only the log’s key vouches.`;
    }
    const latest = log.keys.at(-1).written;
    need(log.keys.some(({ written }) => written === key.written), `Your key is not one of this log’s, which is signed by ${latest}.`);
    return key.written === latest
      ? "Your key is the one in force."
      : `Your key is an earlier key of this log, and every change since was authorised. From now on, use ${latest}.`;
  }

  /**
   * Checks a source's snapshot, and gives `{checks, log}`. `known` has the shapes of events, and
   * `pin` is from `parsePin`. For each of the `receipts`, `log.wanted` has the event's `line` and its
   * `question`, and `log.rootAt` the root at the receipt's size, where the log reaches that far.
   */
  async function check(source, { known, pin, progress, receipts = [] }) {
    let log;
    const checks = [];
    const run = async (name, check) => checks.push(await attempt(name, check));
    await run("files", async () => {
      log = await scan(source, { known, pin, progress, receipts }).catch(async (error) => {
        // Asked only now, since a server sends a whole file of events to say that it has it.
        await expectEvents(source);
        throw error;
      });
      need(log.faults.length === 0, log.faults.slice(0, 5).join(" "));
      return `${count(log.listed, "file")} match SHA256SUMS, and no ${source.names ? "other event file is there" : "further event file follows them"}.`;
    });
    if (!log) return { checks };
    await run("root", async () => {
      await checkRoot(log, parseCheckpoint(log.note));
      if (log.unread) throw log.unread;
      return `${count(log.size, "event")} hash to the checkpoint’s root.`;
    });
    // An event that was not understood may have changed the key, or may hold a text.
    if (log.unread) return { checks };
    await run("signature", async () => {
      log.keys = await chainOfKeys(log.genesis, log.rotations);
      const key = log.keys.at(-1);
      await checkSignature(parseCheckpoint(log.note), key);
      const changes = log.keys.length > 1 ? `, after ${count(log.keys.length - 1, "authorised change")} of key` : "";
      return `Signed by ${key.name}+${key.id}${changes}.`;
    });
    await run("texts", async () => {
      progress("Hashing the texts…");
      const { found, names } = await checkTexts(log, source);
      const absent = [...log.held].filter((hash) => !found.has(hash));
      const erased = absent.filter((hash) => log.erased.has(hash)).length;
      Object.assign(log, { names, withheld: absent.length - erased });
      const [present, gone, withheld] = [found.size, erased, log.withheld].map((number) => number.toLocaleString("en"));
      return `${present} present, ${gone} erased, ${withheld} withheld.${found.size ? " Each that is present is the text that an event holds." : ""}`;
    });
    if (log.openings.applies) await run("openings", () => log.openings.finish(placeOf));
    if (log.signatures?.applies) await run("entrants", () => log.signatures.finish(placeOf));
    await run("scores", async () => {
      need(log.last.type === "seal", "The last event is not a seal.");
      need(log.last.scores === log.files.get("scores.json").hash, "scores.json is not the file that was sealed.");
      return `scores.json is the file that the seal “${log.last.name}” names.`;
    });
    if (pin.hash || pin.key) await run("identity", () => checkPin(log, pin));
    return { checks, log };
  }

  return { check, checkRoot, checkTexts };
})();
