// One entrant in the contest: the open questions, and what the log has of theirs.

import { amend, namesakes, receiptsOf, signerOf } from "./keyholders.js";
import { call } from "./api.js";
import { Contest } from "./contest.js";
import { questionOf } from "./questions.js";
import { lasting } from "./storage.js";

const { need } = Proofs;

/** An entry as the server gives it or the browser keeps it, with its `event` and, but for a withdrawal, its `values`. */
export function entryOf(given) {
  const event = JSON.parse(given.line);
  const { ppb, quantiles, decimals } = given.opening ? JSON.parse(given.opening) : event;
  return { ...given, event, values: event.type === "forecast" ? { ppb, quantiles, decimals } : undefined };
}

export class Entrant {
  // By id, soonest to close first.
  questions = new Map();
  // By question: the last entry that counts.
  latest = new Map();

  /** Refused with `no-key` unless the keyholder's key is in force. It keeps nothing. */
  static async open(keyholder) {
    const entrant = Object.assign(new Entrant(), { keyholder, contest: await Contest.open(keyholder.log), signer: await signerOf(keyholder.seed) });
    await entrant.renew();
    return entrant;
  }

  async renew() {
    const [{ questions }, own] = await Promise.all([call("v1/questions"), this.read("latest=true")]);
    this.questions = new Map(questions.map(questionOf).map((question) => [question.id, question]));
    // An entry may have been recorded while this was being read.
    const newer = [...this.latest].filter(([, { index }]) => index >= own.size);
    this.latest = new Map([...own.entries.map((entry) => [entry.event.question, entry]), ...newer]);
    Object.assign(this, { id: own.forecaster, name: own.name, page: own.page?.startsWith("site/") ? own.page : undefined });
    this.drafts = lasting(this.contest.id, this.id, "draft");
    this.outbox = lasting(this.contest.id, this.id, "outbox");
    this.receipts = receiptsOf(this.contest, this);
  }

  /** Keeps the keyholder in this browser, as the one of this entrant's that works. */
  keep(fields) {
    const keyholder = amend(this.keyholder, { id: this.id, name: this.name, contest: this.contest.id, ...fields });
    for (const each of namesakes(keyholder)) amend(each, { replaced: each.seed !== keyholder.seed });
    return keyholder;
  }

  /** The forecast that stands on an open question, if one does. */
  standing(id) {
    return this.latest.get(id)?.values && this.latest.get(id);
  }

  /** All the entries that a query selects, and their questions by id. They cover the first `size` events at least. */
  async read(query) {
    const [entries, questions] = [[], new Map()];
    for (let size; ; ) {
      const [now, target] = [await this.contest.renew(), `v1/entries?${query}&after=${entries.at(-1)?.index ?? 0}`];
      size ??= this.contest.size;
      const signature = await this.signer.sign(`foreseal read v1 ${this.contest.id} ${now} ${location.host} ${target}`);
      const reply = await call(target, { headers: { Authorization: `Foreseal ${this.signer.key} ${now} ${signature}` } });
      entries.push(...(await Promise.all(reply.entries.map(entryOf).map(opened))));
      for (const question of reply.questions.map(questionOf)) questions.set(question.id, question);
      if (!reply.more) return { ...reply, entries, questions, size };
    }
  }
}

async function opened(entry) {
  const { event, opening, index } = entry;
  need(!opening || (await Openings.commitmentTo(JSON.parse(opening), event.signature)) === event.commitment, `The numbers that it gives for entry ${index} are not those that were recorded.`);
  return entry;
}
