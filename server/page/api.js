// Requests to the contest's server.

// A submission waits while the organiser runs a command.
const PATIENCE = 120000;
const PASSING = ["storage", "too-slow", "too-many"];

/** The server said no, and recorded nothing. */
export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** No answer that settles anything came. The same request can be sent again. */
export class NoAnswer extends Error {}

/** Gets, or with a `body` posts that very text. */
export async function call(target, { body, headers } = {}) {
  let response, reply;
  try {
    response = await fetch(target, { method: body ? "POST" : "GET", body, headers, cache: "no-store", signal: AbortSignal.timeout(PATIENCE) });
    reply = await response.json();
  } catch {
    // A proxy's own page of error is no answer either.
  }
  if (reply && response.ok) return reply;
  if (!reply?.code) throw new NoAnswer("The contest did not answer. Check your connection.");
  throw PASSING.includes(reply.code) ? new NoAnswer(reply.message) : new Refusal(reply);
}
