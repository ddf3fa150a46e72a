// Forecasts, times and troubles in an entrant's words.

import { NoAnswer, Refusal } from "./api.js";
import { asQuantiles, numberOf } from "./values.js";

const { CERTAIN } = Openings;
const { percent, quantile } = Receipts;
const MOMENT = new Intl.DateTimeFormat("en-GB", { weekday: "short", day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" });
const AHEAD = new Intl.RelativeTimeFormat("en");

/** Why an entry does not count, by its status. */
export const UNCOUNTED = {
  excluded: "the organiser excluded it, by a correction on the public record",
  after_known: "it came after the outcome was known",
  after_close: "it came after the question closed",
};

export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most).toWellFormed().replace(/\ufffd$/, "")}…` : text);

/** A time in this device's zone. */
export const moment = (time) => MOMENT.format(new Date(time));

/** How long a question has left, rounded down. */
export function timeLeft({ closes }, now) {
  if (!closes) return "Open until it is decided";
  const minutes = (Date.parse(closes) - now) / 60000;
  if (minutes < 1) return minutes > 0 ? "Closes within a minute" : "Closed";
  const [each, unit] = minutes >= 2880 ? [1440, "day"] : minutes >= 120 ? [60, "hour"] : [1, "minute"];
  return `Closes ${AHEAD.format(Math.floor(minutes / each), unit)}`;
}

const withUnit = (words, { unit }) => (unit ? `${words}${unit === "%" ? "" : " "}${unit}` : words);

/** A bound or an edge, as a question spells it. */
function valueWords(spelt, quantity) {
  const { quantiles, decimals = 0 } = asQuantiles([numberOf(spelt, quantity)]);
  return quantile(quantiles[0], decimals, quantity);
}

export const rangeWords = (quantity) => withUnit(quantity.range.map((bound) => valueWords(bound, quantity)).join(" to "), quantity);

/** An option's name. A bin's has its unit. */
export const optionWords = ({ options, quantity }, at) => withUnit(options[at] ?? `Option ${at + 1}`, quantity ?? {});

/** Which bin takes a value that is on an edge: the lower, except on the first edge. */
export function edgeWords(question) {
  const { quantity } = question;
  const { edges, range } = quantity;
  const rule = "value on a boundary belongs to the lower range.";
  if (range?.[0] === edges[0]) return `A ${rule}`;
  const first = `Exactly ${withUnit(valueWords(edges[0], quantity), quantity)} belongs to “${optionWords(question, 1)}”.`;
  return edges.length > 1 ? `${first} Any other ${rule}` : first;
}

/** What values say, a line for each option or interval. With none, it is a withdrawal. */
export function saidLines(question, values) {
  if (!values) return ["Withdrawn"];
  if (values.ppb) return values.ppb.map((share, at) => `${optionWords(question, at)}: ${percent(share)}`);
  if (!values.quantiles) return ["Its numbers are hidden, and the server did not give them."];
  const { quantity } = question;
  const shown = values.quantiles.map((whole) => quantile(whole, values.decimals ?? 0, quantity));
  const middle = (shown.length - 1) / 2;
  const interval = (level, at) => `${percent(CERTAIN - 2 * level)} chance: between ${shown[at]} and ${withUnit(shown.at(-1 - at), quantity)}.`;
  return [`Best guess: ${withUnit(shown[middle], quantity)}.`, ...quantity.levels.slice(0, middle).map(interval).reverse()];
}

export const saidWords = (question, values) => saidLines(question, values).join(values?.ppb ? " · " : " ");

export const publicWords = (question, what) =>
  question.hides
    ? `Other entrants cannot see ${what} while the question is open, though the organiser can. After it closes, all is published under your name.`
    : `This is not hidden: the organiser’s next results publish ${what} under your name, even if the question is still open.`;

export function correctionWords({ change, reason }) {
  const names = { title: "wording", opens: "opening time", closes: "closing time" };
  const fields = Object.keys(change).slice(2).map((name) => names[name] ?? name);
  const what = change.kind === "option" ? `The option “${change.option}” was added.`
    : change.kind === "respell" ? `“${change.option}” is now “${change.to}”.`
    : `Its ${Proofs.listed(fields)} changed.`;
  return `${what} Reason: ${reason}`;
}

/** The cause of an error, and the way out. */
export function troubleWords(error) {
  if (error instanceof Refusal || error instanceof NoAnswer) return error.message;
  if (error instanceof Proofs.Failure) return `The server’s reply does not hold. ${error.message} Try again, and tell the organiser if it goes on.`;
  return {
    NotSupportedError: "This browser is too old to sign forecasts. Update it, or open your link in another.",
    SecurityError: "This browser lets the page keep nothing. Allow cookies and site data for this address, and open your link again.",
    QuotaExceededError: "This browser has no room left to keep your work. Free some space on the device, and try again.",
  }[error.name] ?? error.message;
}
