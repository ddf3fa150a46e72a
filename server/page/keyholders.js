// The keys that this browser holds for the contest, and how one joins. A new key displaces no other.
// A keyholder has its `seed` and the `log`'s key; once it has joined, its `id` and any `name`.

import { Refusal, call } from "./api.js";
import { alone, archive, lasting } from "./storage.js";

const { need, utf8, hex, unhex } = Proofs;
const PKCS8_START = "302e020100300506032b657004220420";
// Browsers hold keys under this name, so it must not change.
const STORED_AS = "account";
const held = lasting(STORED_AS);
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
export const current = () => held.get(choices.get(STORED_AS) ?? "");
export const choose = ({ seed }) => choices.set(STORED_AS, seed);

/** The keyholders of the same entrant, this one included. One at most has the key in force. */
export const namesakes = ({ id, contest }) => joined().filter((other) => other.id === id && other.contest === contest);

/** Takes every copy of a keyholder's key off this browser. */
export function forget({ seed }) {
  held.remove(seed);
  if (choices.get(STORED_AS) === seed) choices.remove(STORED_AS);
}

/** The keyholder whose request to join was sent and never answered, by this invitation or by any. */
export const unanswered = (secret) => held.all().find((keyholder) => !keyholder.id && keyholder.secret === (secret ?? keyholder.secret));

/** Changes a keyholder, here and as it is kept. */
export function amend(keyholder, fields) {
  held.set(keyholder.seed, { ...(held.get(keyholder.seed) ?? keyholder), ...fields });
  return Object.assign(keyholder, fields);
}

export const receiptsOf = (contest, { id }) => archive(contest.id, id, "receipts");

/** Takes up an invitation. The key is kept before it is sent, so asking again enrols the same one. */
export function join(contest, { log, secret }, name) {
  return alone("joining", async () => {
    const keyholder = amend(unanswered(secret) ?? { seed: randomHex(32), log, secret }, { name });
    const { key, sign } = await signerOf(keyholder.seed);
    const body = JSON.stringify({ secret, key, signature: await sign(`foreseal join v1 ${contest.id} ${secret}`), name });
    const reply = await call("v1/enrolments", { body }).catch((error) => {
      // The server looks for the key before it looks at the invitation, so this one is not in force.
      if (error instanceof Refusal && ["bad-invitation", "no-key"].includes(error.code)) forget(keyholder);
      throw error;
    });
    const { index, event, text, key: signer } = await contest.check(reply.receipt);
    need(event.type === "enrolment" && event.key === key, "It is for something other than your joining.");
    await receiptsOf(contest, { id: event.forecaster }).add([{ index, line: text, receipt: reply.receipt, key: signer }]);
    choose(amend(keyholder, { id: event.forecaster, name: reply.name, contest: contest.id }));
    // A browser that agrees will not clear the key to make room.
    navigator.storage?.persist?.();
    return keyholder;
  });
}
