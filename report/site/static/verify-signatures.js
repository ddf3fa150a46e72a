// Signed entries: what an entrant signs, and whether each entry in a log is signed as it must be.
"use strict";

const Signatures = (() => {
  const { HASHES_AT_ONCE, FIELD, Failure, count, utf8, unbase64, hexHash, leaf, littleEndian, yOf, hasSmallOrder } = Proofs;
  const ORDER = 2n ** 252n + 27742317777372353535851937790883648493n;
  const REWORDING = ["question", "option", "respell"];

  /** The hash that ties a signature to these lines: the genesis, and any question's. */
  const termsOf = async (lines) => hexHash(...(await Promise.all(lines.map((line) => leaf(utf8(line))))));

  const entryMessage = (terms, { recorded, signature, ...entry }) => `foreseal entry v1 ${terms} ${JSON.stringify(entry)}`;

  /** Nothing unless the text is the one spelling of that many bytes. */
  function bytesIn(text, length) {
    try {
      const bytes = unbase64(text, "It");
      return bytes.length === length ? bytes : undefined;
    } catch {
      return undefined;
    }
  }

  const isSound = (point) => yOf(point) < FIELD && !hasSmallOrder(point);

  /**
   * A function that tells whether an entrant's key signed a text, by libsodium's rule. Nothing for a
   * key that no log may enrol. WebCrypto uses no cofactor, but browsers differ on R and S.
   */
  function verifierOf(key) {
    const point = bytesIn(key, 32);
    if (!point || !isSound(point)) return undefined;
    let imported;
    return async (text, signature) => {
      const bytes = bytesIn(signature, 64);
      if (!bytes || !isSound(bytes.subarray(0, 32)) || littleEndian(bytes.subarray(32)) >= ORDER) return false;
      try {
        imported ??= crypto.subtle.importKey("raw", point, "Ed25519", false, ["verify"]);
        return await crypto.subtle.verify("Ed25519", await imported, bytes, utf8(text));
      } catch (error) {
        // A key that is not on the curve has signed nothing.
        if (error.name === "DataError" || error.name === "OperationError") return false;
        throw error;
      }
    };
  }

  /** Follows a log's events. `settle` checks the signatures of those that it has taken. */
  class Checker {
    #genesis;
    #forecasters = new Set();
    #keys = new Set();
    // By forecaster: `signed` checks their key in force, and `streams` has their times by question.
    #entrants = new Map();
    // By question: its `lines` so far, and their `terms` once those are needed.
    #questions = new Map();
    #clockCorrections = 0;
    #waiting = [];
    #fault;
    signed = 0;
    unsigned = 0;
    replaced = 0;

    /** Whether there is anything to say of signatures. */
    get applies() {
      return Boolean(this.#entrants.size || this.#fault);
    }

    take(index, event) {
      const { type, change } = event;
      this.#genesis ??= JSON.stringify(event);
      if (type === "forecast" || type === "withdrawal") this.#takeEntry(index, event);
      if (type === "forecaster") this.#forecasters.add(event.id);
      if (type === "enrolment") this.#enrol(index, event);
      if (type === "question") this.#questions.set(event.id, { lines: [this.#genesis, JSON.stringify(event)] });
      if (change?.kind === "clock") this.#clockCorrections += 1;
      if (REWORDING.includes(change?.kind) && this.#questions.has(change.question)) {
        this.#questions.set(change.question, { lines: [...this.#questions.get(change.question).lines, JSON.stringify(event)] });
      }
    }

    async settle(progress) {
      const waiting = this.#waiting.splice(0);
      for (let at = 0; at < waiting.length && !(this.#fault?.index < waiting[at].index); at += HASHES_AT_ONCE) {
        progress(`Checking entrants’ signatures, from event ${waiting[at].index.toLocaleString("en")}…`);
        await Promise.all(waiting.slice(at, at + HASHES_AT_ONCE).map(async ({ index, event, question, signed }) => {
          const message = entryMessage(await (question.terms ??= termsOf(question.lines)), event);
          if (!(await signed(message, event.signature))) this.#fail(index, "was not signed by its forecaster’s key, on its question as that then stood");
        }));
      }
    }

    /** Gives a sentence, once every event was taken and settled. `placeOf` says where an event is. */
    finish(placeOf) {
      if (this.#fault) throw new Failure(`${placeOf(this.#fault.index)} ${this.#fault.cause}.`);
      return `${count(this.signed, "signature")} checked, and ${count(this.#entrants.size, "entrant")} enrolled. Each forecast and withdrawal since its forecaster enrolled is signed by their key in force, on the question as it then stood. None is repeated or out of order.`;
    }

    #fail(index, cause) {
      if (!(this.#fault?.index <= index)) this.#fault = { index, cause };
    }

    #enrol(index, { forecaster, key }) {
      const [signed, earlier] = [verifierOf(key), this.#entrants.get(forecaster)];
      if (!this.#forecasters.has(forecaster)) return this.#fail(index, "enrols a forecaster whom the log has not defined");
      if (!signed) return this.#fail(index, "enrols a key that is not a canonical Ed25519 key of large order");
      if (this.#keys.has(key)) return this.#fail(index, "enrols a key that the log has had before");
      this.#keys.add(key);
      this.#entrants.set(forecaster, { signed, streams: earlier?.streams ?? new Map() });
      if (earlier) this.replaced += 1;
    }

    #takeEntry(index, event) {
      const [entrant, question] = [this.#entrants.get(event.forecaster), this.#questions.get(event.question)];
      if (!entrant) {
        this.unsigned += 1;
        if ("signature" in event) this.#fail(index, "is signed, but its forecaster has enrolled no key");
        return;
      }
      if (!event.signature) return this.#fail(index, "is not signed, though its forecaster has enrolled a key");
      if (!question) return this.#fail(index, "is signed for a question that the log has not defined");
      if (!this.#isNext(entrant.streams, event)) this.#fail(index, "repeats a signed entry, or was signed before one that precedes it in the log");
      this.#waiting.push({ index, event, question, signed: entrant.signed });
      this.signed += 1;
    }

    /** A `made` may fall only across a correction of the clock, and never comes twice. */
    #isNext(streams, { question, made }) {
      if (!streams.has(question)) streams.set(question, { run: [], corrections: this.#clockCorrections });
      const stream = streams.get(question);
      if (stream.corrections !== this.#clockCorrections) {
        stream.earlier ??= new Set();
        for (const time of stream.run.splice(0)) stream.earlier.add(time);
        stream.corrections = this.#clockCorrections;
      }
      const isNext = !(made <= stream.run.at(-1)) && !stream.earlier?.has(made);
      stream.run.push(made);
      return isNext;
    }
  }

  return { REWORDING, termsOf, entryMessage, verifierOf, Checker };
})();
