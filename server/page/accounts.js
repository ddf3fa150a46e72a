// The keys that this browser holds for the contest, and how one joins. A new key displaces no other.
// An account has its `seed` and the `log`'s key; once it has joined, its `id` and any `name`.

import { Refusal, call } from "./api.js";
import { alone, archive, lasting } from "./storage.js";

const { need, utf8, hex, unhex } = Proofs;
const PKCS8_START = "302e020100300506032b657004220420";
const held = lasting("account");
const choices = lasting("choice");

export const randomHex = (bytes) => hex(crypto.getRandomValues(new Uint8Array(bytes)));

/** The public `key` of a seed, and a function that signs a text. Both give base64. */
export async function signerOf(seed) {
  const secret = await crypto.subtle.importKey("pkcs8", Uint8Array.from(unhex(PKCS8_START + seed)), "Ed25519", true, ["sign"]);
  const { x } = await crypto.subtle.exportKey("jwk", secret);
  const sign = async (text) => btoa(String.fromCharCode(...new Uint8Array(await crypto.subtle.sign("Ed25519", secret, utf8(text)))));
  return { key: `${x.replaceAll("-", "+").replaceAll("_", "/")}=`, sign };
}

export const label = ({ name, id }) => name ?? id;
export const joined = () => held.all().filter(({ id }) => id);
export const current = () => held.get(choices.get("account") ?? "");
export const choose = ({ seed }) => choices.set("account", seed);

/** The accounts of the same entrant, this one included. One at most has the key in force. */
export const namesakes = ({ id, contest }) => joined().filter((other) => other.id === id && other.contest === contest);

/** Takes every copy of an account's key off this browser. */
export function forget({ seed }) {
  held.remove(seed);
  if (choices.get("account") === seed) choices.remove("account");
}

/** The account whose request to join was sent and never answered, by this invitation or by any. */
export const unanswered = (secret) => held.all().find((account) => !account.id && account.secret === (secret ?? account.secret));

/** Changes an account, here and as it is kept. */
export function amend(account, fields) {
  held.set(account.seed, { ...(held.get(account.seed) ?? account), ...fields });
  return Object.assign(account, fields);
}

export const receiptsOf = (contest, { id }) => archive(contest.id, id, "receipts");

/** Takes up an invitation. The key is kept before it is sent, so asking again enrols the same one. */
export function join(contest, { log, secret }, name) {
  return alone("joining", async () => {
    const account = amend(unanswered(secret) ?? { seed: randomHex(32), log, secret }, { name });
    const { key, sign } = await signerOf(account.seed);
    const body = JSON.stringify({ secret, key, signature: await sign(`foreseal join v1 ${contest.id} ${secret}`), name });
    const reply = await call("v1/enrolments", { body }).catch((error) => {
      // The server looks for the key before it looks at the invitation, so this one is not in force.
      if (error instanceof Refusal && ["bad-invitation", "no-key"].includes(error.code)) forget(account);
      throw error;
    });
    const { index, event, text, key: signer } = await contest.check(reply.receipt);
    need(event.type === "enrolment" && event.key === key, "It is for something other than your joining.");
    await receiptsOf(contest, { id: event.forecaster }).add([{ index, line: text, receipt: reply.receipt, key: signer }]);
    choose(amend(account, { id: event.forecaster, name: reply.name, contest: contest.id }));
    // A browser that agrees will not clear the key to make room.
    navigator.storage?.persist?.();
    return account;
  });
}
