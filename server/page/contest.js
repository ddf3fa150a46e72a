// The contest as its server tells it, held to the log's key from the entrant's link.

import { call } from "./api.js";

const { Failure, NotChecked, need, utf8, chainOfKeys, parseCheckpoint, checkSignature } = Proofs;

/** The server is not shown to be that of the contest whose key a link has. */
export class OtherContest extends Error {}

export class Contest {
  #pinned;
  #ahead = 0;

  static async open(pinned) {
    const contest = new Contest();
    contest.#pinned = pinned;
    await contest.renew();
    return contest;
  }

  /** Asks again, and gives the server's time. Nothing is ever dated by this device's clock. */
  async renew() {
    const { origin, title, now, checkpoint, keys, hides, seal } = await call("v1/contest");
    const [[, genesis], ...rotations] = keys.map(({ index, line }) => [index, JSON.parse(line)]);
    try {
      const chain = await chainOfKeys(genesis, rotations);
      const from = chain.findIndex(({ written }) => written === this.#pinned);
      need(from >= 0 && keys[0].line === (this.genesis ?? keys[0].line), "It has another key.");
      const head = parseCheckpoint(utf8(checkpoint));
      await checkSignature(head, chain.at(-1));
      this.size = Number(head.size);
      // Anyone can put a key of their own before the pinned one, so only later ones are trusted.
      this.keys = chain.slice(from);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      throw new OtherContest(`The contest at this address is not the one that your link is for. ${error.message} Check that the link is whole, or ask the organiser for a new invitation.`);
    }
    this.#ahead = Date.parse(now) - Date.now();
    Object.assign(this, { origin, title, hides, seal, genesis: keys[0].line, id: await Signatures.termsOf([keys[0].line]) });
    return now;
  }

  /** About what the server's clock says, in milliseconds. It is for showing, not for signing. */
  get time() {
    return Date.now() + this.#ahead;
  }

  /** A receipt's `index`, `event`, its `text` and the `key` that signed. A Failure unless it holds. */
  async check(written) {
    try {
      const receipt = Receipts.parse(String(written));
      if (!Receipts.signerAmong(receipt, this.keys)) await this.renew();
      const key = Receipts.signerAmong(receipt, this.keys);
      need(key && !(key.until < receipt.checkpoint.size), "It is not signed by the contest’s key.");
      await Receipts.open(receipt, key);
      return { ...receipt, key: key.written };
    } catch (error) {
      throw error instanceof NotChecked ? new Failure("It cannot be read.") : error;
    }
  }
}
