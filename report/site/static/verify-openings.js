// Hidden forecasts: checks each opening against its commitment, and that none which is due is missing.
"use strict";

const Openings = (() => {
  const { HASHES_AT_ONCE, Failure, NotChecked, need, count, utf8, decode, parseObject, hexHash, splitLines } = Proofs;
  const CERTAIN = 1e9;
  const MAX_VALUE = 1e15;
  const MAX_DECIMALS = 60;
  const SALT_LENGTH = 32;
  const DAYS = [Date.UTC(1900, 0, 1), Date.UTC(2999, 11, 31)].map((time) => time / 86400000);

  function parse(line, where) {
    const written = decode(line, where);
    const { index, salt, question, forecaster, ppb, quantiles, decimals } = parseObject(written, where);
    const opening = { index, salt, question, forecaster, ppb, quantiles, decimals };
    const isSound = Number.isSafeInteger(index) && index >= 0
      && [salt, question, forecaster].every((text) => typeof text === "string" && text.isWellFormed())
      && [...salt].length === SALT_LENGTH
      && [ppb, quantiles].every((row) => row === undefined || (Array.isArray(row) && row.length && row.every(Number.isInteger)))
      && (decimals === undefined || (Number.isInteger(decimals) && decimals >= 1 && decimals <= MAX_DECIMALS));
    need(isSound && JSON.stringify(opening) === written, `${where} is not an opening, as the format spells one.`);
    return opening;
  }

  /** What an event commits to. Whoever signed one could not know its index, and put 0. */
  const commitmentTo = (opening, isSigned) => hexHash(utf8(JSON.stringify(isSigned ? { ...opening, index: 0 } : opening)));

  /** Why values do not fit a question, as it was when they were recorded. Nothing if they do. */
  function misfit({ ppb, quantiles, decimals }, { width, fewest, quantity }) {
    if (!quantity?.levels?.length) {
      if (!ppb || quantiles || decimals) return "the question takes probabilities alone";
      if (ppb.length < fewest || ppb.length > width) return `there are ${ppb.length} probabilities for ${width} options`;
      if (ppb.some((share) => share < 0 || share > CERTAIN)) return "a probability is outside 0 to 1";
      return !ppb.some(Boolean) && "the probabilities add up to 0";
    }
    if (!quantiles || ppb) return "the question takes quantiles alone";
    if (quantiles.length !== quantity.levels.length) return `there are ${quantiles.length} quantiles for ${quantity.levels.length} levels`;
    if (quantiles.some((whole, at) => whole < quantiles[at - 1])) return "a quantile is lower than the one before it";
    const [least, most] = quantity.type === "date" ? DAYS : [quantity.scale ? 0 : -MAX_VALUE, MAX_VALUE];
    const unit = Number(`1e${decimals ?? 0}`);
    return quantiles.some((whole) => Math.abs(whole) > MAX_VALUE || whole / unit < least || whole / unit > most) && "a quantile is out of range";
  }

  /** Follows a log's events, and reads the openings in step. `files` gives each as `[name, bytes]`. */
  class Checker {
    #files;
    #wanted;
    #read = [];
    #last = -1;
    #fault;
    #opened = 0;
    #hides = false;
    // By index: the hidden forecasts that no opening has matched.
    #unopened = new Map();
    #questions = new Map();
    #revealed = new Set();
    #exclusions = [];
    #barred = new Set();
    #merges = new Map();
    // By index: the openings of the `wanted` events.
    found = new Map();

    constructor(files, wanted) {
      this.#files = files;
      this.#wanted = wanted;
    }

    /** Whether there is anything to say of openings. */
    get applies() {
      return Boolean(this.#opened || this.#unopened.size || this.#fault);
    }

    take(index, event) {
      const { type, question, forecaster, commitment, change } = event;
      const amend = (id, fields) => this.#questions.has(id) && this.#questions.set(id, { ...this.#questions.get(id), ...fields });
      if (type === "forecast") {
        if (commitment) this.#unopened.set(index, { question, forecaster, commitment, isSigned: Boolean(event.signature), asked: this.#questions.get(question) ?? {} });
        return;
      }
      this.#hides ||= Boolean((event.rules ?? change?.rules)?.reveal);
      if (type === "question") this.#questions.set(event.id, { width: event.options?.length ?? 0, fewest: event.options?.length ?? 0, quantity: event.quantity, closes: event.closes });
      if (type === "resolution") amend(question, { resolved: true });
      if (type === "seal" && this.#hides) {
        for (const [id, { resolved, closes }] of this.#questions) if (resolved || (closes && closes <= event.recorded)) this.#revealed.add(id);
      }
      const kind = change?.kind;
      if (kind === "reopen") amend(change.question, { resolved: false });
      if (kind === "question" && "closes" in change) amend(change.question, { closes: change.closes });
      if (kind === "option") {
        const width = this.#questions.get(change.question)?.width + 1;
        // A forecast may stop short of the options that were added out of others.
        amend(change.question, change.out_of ? { width } : { width, fewest: width });
      }
      if (kind === "exclude" || kind === "reinstate") this.#exclusions.push(change);
      if (kind === "exclude-forecaster") this.#barred.add(change.forecaster);
      if (kind === "reinstate-forecaster") this.#barred.delete(change.forecaster);
      if (kind === "merge") this.#merges.set(change.forecaster, change.into);
      if (kind === "unmerge") this.#merges.delete(change.forecaster);
    }

    /** Checks the openings of the events before an index. The first fault is kept for `finish`. */
    async before(stop) {
      try {
        while (!this.#fault && (this.#read.length || (await this.#readFile()))) {
          const end = this.#read.findIndex(({ opening }, at) => at === HASHES_AT_ONCE || opening.index >= stop);
          if (end === 0) return;
          const run = this.#read.splice(0, end < 0 ? this.#read.length : end);
          const hashes = await Promise.all(run.map(({ opening }) => commitmentTo(opening, this.#unopened.get(opening.index)?.isSigned)));
          run.forEach((read, at) => this.#match(read, hashes[at]));
        }
      } catch (error) {
        if (!(error instanceof Failure || error instanceof NotChecked)) throw error;
        this.#fault = error;
      }
    }

    /** Gives a sentence, once every event was taken. `placeOf` says where an event is. */
    finish(placeOf) {
      if (this.#fault) throw this.#fault;
      let excluded = 0;
      for (const [index, { question, forecaster }] of this.#unopened) {
        if (!this.#revealed.has(question)) continue;
        need(this.#isExcluded(index, forecaster), `${placeOf(index)} is a forecast on a question that has closed, and its opening is missing.`);
        excluded += 1;
      }
      this.hidden = this.#unopened.size - excluded;
      const counts = `${count(this.#opened, "forecast")} opened, ${this.hidden.toLocaleString("en")} still hidden${excluded ? `, ${excluded.toLocaleString("en")} excluded unopened` : ""}.`;
      return `${counts} ${this.#opened ? "Each opening is the one that its event commits to, and none" : "None"} that is due is missing.`;
    }

    async #readFile() {
      for (let next; !this.#read.length && !(next = await this.#files.next()).done; ) {
        const [name, bytes] = next.value;
        this.#read = splitLines(bytes, name).map((line, at) => {
          const where = `Line ${at + 1} of ${name}`;
          const opening = parse(line, where);
          need(opening.index > this.#last, `${where} is not in the order of the events.`);
          this.#last = opening.index;
          return { where, opening };
        });
      }
      return this.#read.length > 0;
    }

    #match({ where, opening }, hash) {
      const { index, question, forecaster } = opening;
      const event = this.#unopened.get(index);
      need(event, `${where} is for event ${index}, which is no hidden forecast.`);
      need(hash === event.commitment && question === event.question && forecaster === event.forecaster, `${where} is not the opening that event ${index} commits to.`);
      const cause = misfit(opening, event.asked);
      need(!cause, `${where} opens event ${index}, but ${cause}.`);
      this.#unopened.delete(index);
      this.#opened += 1;
      if (this.#wanted.has(index)) this.found.set(index, opening);
    }

    #isExcluded(index, forecaster) {
      let account = forecaster;
      // Merges that go round in a circle are against the rules, and must not hang the page.
      for (let steps = this.#merges.size; steps > 0 && this.#merges.has(account); steps -= 1) account = this.#merges.get(account);
      let alone = false, withImport = false;
      for (const { kind, first, last, whole_import: isImport } of this.#exclusions) {
        if (index < first || index > last) continue;
        if (isImport) withImport = kind === "exclude";
        else [alone, withImport] = [kind === "exclude", false];
      }
      return alone || withImport || this.#barred.has(forecaster) || this.#barred.has(account);
    }
  }

  return { CERTAIN, MAX_VALUE, MAX_DECIMALS, DAYS, commitmentTo, Checker };
})();
