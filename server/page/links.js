// Invitations and personal links, as intake/links.py reads and writes them.

import { BASE } from "./storage.js";

/** Whether a fragment is meant as a link, whole or not. */
export const isLink = (fragment) => /(^#|[&;])(log|invite|key)=/.test(fragment);

/** `{log, secret}`, `{log, seed}`, or `{}` if it is not whole. An e-mail may have wrapped it. */
export function parseLink(typed) {
  const fragment = typed.replace(/\s|%20|%0[AD]/gi, "").replace(/([<>"'.,)]|%3E|%22)+$/i, "").replace(/^[^#]*#/, "");
  const found = new URLSearchParams(fragment.replaceAll("&amp;", "&").replaceAll("+", "%2B"));
  const [log, secret, seed] = ["log", "invite", "key"].map((name) => found.get(name) ?? "");
  if (!log || !/^([0-9a-f]{32}\/|\/[0-9a-f]{64})$/.test(`${secret}/${seed}`)) return {};
  return secret ? { log, secret } : { log, seed };
}

export function personalLink({ log, seed }) {
  const quoted = encodeURIComponent(log).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
  return `${BASE.href}#log=${quoted}&key=${seed}`;
}
