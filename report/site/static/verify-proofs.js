// Hashes, trees, keys and checkpoints: what the checks of a snapshot and a receipt are made of.
// The verify scripts follow docs/format.md, and share no code with the verifier in Python.
"use strict";

const Proofs = (() => {
  const HASHES_AT_ONCE = 2048;
  const MAX_NOTE = 100000;
  const MAX_SIGNATURES = 100;
  const NEWLINE = 0x0a;
  const FIELD = 2n ** 255n - 19n;

  /** A check that was made, and did not pass. */
  class Failure extends Error {}

  /** A check that could not be made. It says nothing against the log. */
  class NotChecked extends Error {}

  function need(condition, message) {
    if (!condition) throw new Failure(message);
  }

  function expect(condition, message) {
    if (!condition) throw new NotChecked(message);
  }

  /** Runs a check, which gives a sentence if it passes. `state` is "good", "bad" or "open". */
  async function attempt(name, check) {
    try {
      return { name, state: "good", detail: await check() };
    } catch (error) {
      if (!(error instanceof Failure || error instanceof NotChecked)) throw error;
      return { name, state: error instanceof Failure ? "bad" : "open", detail: error.message };
    }
  }

  const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
  const listed = (words) => new Intl.ListFormat("en-GB").format(words);

  // Bytes

  const utf8 = (text) => new TextEncoder().encode(text);
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  const unhex = (digits) => (digits.match(/../g) ?? []).map((pair) => parseInt(pair, 16));
  const same = (one, other) => hex(one) === hex(other);

  function decode(bytes, what) {
    try {
      return decoder.decode(bytes);
    } catch {
      throw new Failure(`${what} is not UTF-8.`);
    }
  }

  function parseObject(text, what) {
    try {
      return Object(JSON.parse(text));
    } catch {
      throw new Failure(`${what} is not JSON.`);
    }
  }

  function unbase64(text, what) {
    const wellFormed = /^[A-Za-z0-9+/]*={0,2}$/.test(text) && text.length % 4 === 0;
    // Writing it again catches spare bits, which atob would drop in silence.
    need(wellFormed && btoa(atob(text)) === text, `${what} is not base64.`);
    return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  }

  async function sha256(...parts) {
    const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
    let at = 0;
    for (const part of parts) {
      joined.set(part, at);
      at += part.length;
    }
    return new Uint8Array(await crypto.subtle.digest("SHA-256", joined));
  }

  const hexHash = async (...parts) => hex(await sha256(...parts));

  function splitLines(bytes, name) {
    need(bytes.length === 0 || bytes.at(-1) === NEWLINE, `${name} does not end in a newline.`);
    const lines = [];
    for (let start = 0; start < bytes.length; ) {
      const end = bytes.indexOf(NEWLINE, start);
      lines.push(bytes.subarray(start, end));
      start = end + 1;
    }
    return lines;
  }

  // The tree

  const leaf = (line) => sha256([0], line);
  const node = (left, right) => sha256([1], left, right);

  /** Pairing from the left, with an odd node carried up, splits at the largest power of two. */
  async function root(hashes) {
    while (hashes.length > 1) {
      const above = [];
      for (let at = 0; at < hashes.length; at += 2) {
        above.push(at + 1 < hashes.length ? node(hashes[at], hashes[at + 1]) : hashes[at]);
      }
      hashes = await Promise.all(above);
    }
    return hashes[0];
  }

  /** The roots of runs of a power of two lines, which are whole subtrees of the log's tree. */
  async function subtrees(lines) {
    const roots = [];
    for (let at = 0; at < lines.length; at += HASHES_AT_ONCE) {
      roots.push(await root(await Promise.all(lines.slice(at, at + HASHES_AT_ONCE).map(leaf))));
    }
    return roots;
  }

  /** The root that an inclusion proof leads to: RFC 9162, section 2.1.3.2. */
  async function follow(proof, hash, index, size) {
    need(index < size, `Event ${index} is beyond the ${size} that the checkpoint covers.`);
    const miscounted = "A line of the receipt is missing, or is there twice. Copy it again, whole.";
    let last = size - 1n;
    for (const sibling of proof) {
      expect(last > 0n, miscounted);
      if (index & 1n || index === last) {
        hash = await node(sibling, hash);
        while (index > 0n && !(index & 1n)) [index, last] = [index >> 1n, last >> 1n];
      } else {
        hash = await node(hash, sibling);
      }
      [index, last] = [index >> 1n, last >> 1n];
    }
    expect(last === 0n, miscounted);
    return hash;
  }

  // Keys

  const isKeyName = (name) => /^[^\p{C}\p{Z}+]+$/u.test(name);
  const littleEndian = (bytes) => BigInt(`0x${hex(bytes.slice().reverse())}`);
  const yOf = (point) => littleEndian(point) & (2n ** 255n - 1n);

  /**
   * Points of order 1, 2 and 4 have y = 1, −1 and 0. Those of order 8 double to y = 0, which on
   * this curve means d·y⁴ + 2y² − 1 = 0, with d = −121665/121666.
   */
  function hasSmallOrder(point) {
    const y = yOf(point);
    const eighth = 121666n * (2n * y * y - 1n) - 121665n * y ** 4n;
    return (y * (y * y - 1n) * eighth) % FIELD === 0n;
  }

  async function parseKey(written, what) {
    const parts = /^([^+]+)\+([0-9a-f]{8})\+(.+)$/.exec(written);
    need(parts && isKeyName(parts[1]), `${what} is not written NAME+ID+KEY.`);
    const [, name, id, encoded] = parts;
    const typed = unbase64(encoded, what);
    need(typed.length === 33 && typed[0] === 1, `${what} is not a log's Ed25519 key.`);
    const expected = hex((await sha256(utf8(name), [NEWLINE], typed)).subarray(0, 4));
    need(id === expected, `${what} does not match its own id: a character is wrong or missing.`);
    const point = typed.subarray(1);
    need(!hasSmallOrder(point), `${what} has small order, so anyone could sign with it.`);
    const imported = await crypto.subtle.importKey("raw", point, "Ed25519", false, ["verify"]);
    const signed = (text, signature) =>
      crypto.subtle.verify("Ed25519", imported, signature, utf8(text));
    return { written, name, id, signed };
  }

  async function endorsedKey(event, genesis, where) {
    const key = await parseKey(event.key, `The key of ${where}`);
    need(key.name === genesis.origin, `The key of ${where} is not named for the log's origin.`);
    const text = `foreseal endorsement v1 ${genesis.origin} ${genesis.recovery}`;
    const signature = unbase64(String(event.endorsement), `The endorsement of ${where}`);
    need(await key.signed(text, signature), `The endorsement of ${where} is bad.`);
    return key;
  }

  /**
   * Each key that the log has had, oldest first, once every rotation is found authorised.
   * A key that was replaced has that event's index as `until`.
   */
  async function chainOfKeys(genesis, rotations) {
    need(genesis?.type === "genesis", "Event 0 is not a genesis.");
    const keys = [await endorsedKey(genesis, genesis, "the genesis")];
    for (const [index, event] of rotations) {
      const where = `the rotation at event ${index}`;
      need(!keys.some((key) => key.written === event.key), `The key of ${where} was used before.`);
      let authority = keys.at(-1);
      const text = `foreseal rotation v1 ${index} ${authority.written} ${event.key}`;
      if (event.recovery_key !== undefined) {
        const hash = await hexHash(utf8(event.recovery_key));
        need(hash === genesis.recovery, `The recovery key of ${where} is not the log's.`);
        authority = await parseKey(event.recovery_key, `The recovery key of ${where}`);
      }
      need(authority.name === genesis.origin, `The recovery key of ${where} is for another log.`);
      const signature = unbase64(String(event.authorisation), `The authorisation of ${where}`);
      need(await authority.signed(text, signature), `The authorisation of ${where} is bad.`);
      keys.at(-1).until = index;
      keys.push(await endorsedKey(event, genesis, where));
    }
    return keys;
  }

  /** What a reader pasted, as `{hash}`, `{key}`, or `{}` if nothing. A slip is never a Failure. */
  async function parsePin(pasted) {
    if (!pasted.trim()) return {};
    const bare = pasted.replace(/^\s*key\s/, "").replace(/[\s\p{Cf}]/gu, "").replace(/^["'`“”‘’„«»<([]+|["'`“”‘’«»>)\].,;:!]+$/g, "");
    const digits = bare.replace(/^sha-?256[:=]?["'`“‘]?/i, "");
    if (/^[0-9a-f]+$/i.test(digits)) {
      expect(digits.length === 64, `A seal’s hash has 64 digits, and yours has ${digits.length}. Copy it again, whole.`);
      return { hash: digits.toLowerCase() };
    }
    expect(!bare.startsWith("PRIVATE+KEY+"), "That is a private key: keep it secret. Paste the public one, which “foreseal key” prints.");
    expect(bare.includes("+"), "That is neither a key (NAME+ID+KEY) nor a hash (64 digits, 0–9 and a–f). Paste one of them alone.");
    try {
      // A log's name may itself begin with a quote or a bracket.
      return { key: await parseKey(pasted.trim(), "Your key").catch(() => parseKey(bare, "Your key")) };
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      throw new NotChecked(`${error.message} Copy the log’s key again, whole and alone.`);
    }
  }

  // Checkpoints

  function parseCheckpoint(bytes) {
    need(bytes.length <= MAX_NOTE, "The checkpoint is too long.");
    const note = decode(bytes, "The checkpoint");
    const parts = /^(([^\0-\x1f]+)\n(0|[1-9][0-9]*)\n([^\n]+)\n)\n((?:— [^ \n]+ [^ \n]+\n)+)$/.exec(note);
    need(parts, "The checkpoint is not an origin, a size and a root, followed by signatures.");
    const [, text, origin, size, encoded, lines] = parts;
    const signatures = lines.slice(0, -1).split("\n").map((line) => {
      const [, name, signature] = line.split(" ");
      const bytes = unbase64(signature, "A signature on the checkpoint");
      need(isKeyName(name) && bytes.length > 4, "A signature on the checkpoint is not a name and a signature.");
      return { name, id: hex(bytes.subarray(0, 4)), signature: bytes.subarray(4) };
    });
    need(signatures.length <= MAX_SIGNATURES, "The checkpoint has too many signatures.");
    const root = unbase64(encoded, "The checkpoint's root");
    return { text, origin, size: BigInt(size), root, signatures };
  }

  const linesBy = (checkpoint, key) => checkpoint.signatures.filter(({ name, id }) => name === key.name && id === key.id);

  async function checkSignature(checkpoint, key) {
    need(checkpoint.origin === key.name, `The checkpoint is of ${checkpoint.origin}, not ${key.name}.`);
    const own = linesBy(checkpoint, key);
    need(own.length > 0, `The checkpoint has no signature by the key ${key.name}+${key.id}.`);
    for (const { signature } of own) {
      need(await key.signed(checkpoint.text, signature), "The checkpoint's signature is bad.");
    }
  }

  return {
    HASHES_AT_ONCE, FIELD, Failure, NotChecked, need, expect, attempt, count, listed,
    utf8, hex, unhex, same, decode, parseObject, unbase64, hexHash, splitLines, littleEndian, yOf, hasSmallOrder,
    leaf, root, subtrees, follow, chainOfKeys, parsePin, parseCheckpoint, linesBy, checkSignature,
  };
})();
