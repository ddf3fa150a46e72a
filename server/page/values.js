// Percentages, numbers and dates as people type them, and as a forecast spells them.
// A reader gives `{value}` or `{fault}`, and for an empty field neither. It may add a `note`.

const { CERTAIN, MAX_VALUE, MAX_DECIMALS, DAYS } = Openings;
const DAY = 86400000;
const DIGITS = 12;
const PLAIN = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
// Thousands parted by one mark, and decimals by another.
const GROUPED = /^([-+]?[1-9]\d{0,2}([,.'’ ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?$/;
const POINT_PARTS_THOUSANDS = (1.5).toLocaleString().includes(",");

const tidied = (typed) => typed.normalize("NFKC").replace(/[−–]/g, "-").replace(/[\u0660-\u0669\u06f0-\u06f9]/g, (digit) => digit.charCodeAt(0) % 16).replaceAll("٫", ".").trim();
const plain = (text) => (PLAIN.test(text) ? Number(text.replace(",", ".")) : NaN);
const digits = (number) => number.toLocaleString("en", { useGrouping: false, maximumSignificantDigits: 16 });

export const sum = (numbers) => numbers.reduce((total, number) => total + (number ?? 0), 0);

/** A percentage, in parts per billion. A comma is a decimal one, since none runs to thousands. */
export function readShare(typed) {
  if (!typed.trim()) return {};
  const text = tidied(typed);
  const number = plain(text.replace(/^%\s*|\s*%$/, ""));
  if (!(number >= 0 && number <= 100)) return { fault: "Type a percentage from 0 to 100, such as 70." };
  const mayBeFraction = number > 0 && number < 1 && !text.includes("%");
  const note = mayBeFraction ? `That is less than 1 in 100. For ${digits(Number((number * 100).toPrecision(9)))} in 100, type that number.` : undefined;
  return { value: Math.round((number * CERTAIN) / 100), note };
}

export const typedShare = (ppb) => digits((100 * ppb) / CERTAIN);

/** Shares in the same proportions that add up to 100%, in steps that bring none of them to 0. */
export function scaled(shares) {
  const exact = shares.map((share) => ((share ?? 0) * CERTAIN) / sum(shares));
  const least = Math.min(...exact.filter(Boolean));
  const step = 10 ** Math.max(0, Math.min(6, Math.floor(Math.log10(least)) - 1));
  const whole = exact.map((share) => Math.floor(share / step) * step);
  const neediest = [...exact.keys()].sort((one, other) => exact[other] - whole[other] - (exact[one] - whole[one]));
  for (const at of neediest.slice(0, (CERTAIN - sum(whole)) / step)) whole[at] += step;
  return whole;
}

function withoutUnit(text, unit) {
  for (const name of ["%", "percent"].includes(unit) ? ["%", "percent"] : unit ? [tidied(unit).toLowerCase()] : []) {
    // Were the unit "000", or "1,000s", part of the number could pass for it.
    if (/\d/.test(name[0]) && !text.toLowerCase().endsWith(` ${name}`)) continue;
    if (text.toLowerCase().endsWith(name)) return text.slice(0, -name.length).trim();
    if (text.toLowerCase().startsWith(name)) return text.slice(name.length).trim();
  }
  return text;
}

function readNumber(typed, { unit, scale }) {
  let text = withoutUnit(tidied(typed), unit);
  const [, whole, mark, fraction] = GROUPED.exec(text) ?? [];
  if (whole && (fraction || whole.split(mark).length > 2 || !".,".includes(mark))) {
    text = `${whole.replaceAll(mark, "")}.${fraction ?? 0}`;
  } else if (mark === "," || (whole && POINT_PARTS_THOUSANDS)) {
    return { fault: `${whole} could mean two things. Type ${whole.replace(mark, "")} for the large number, or ${whole}0 for the small one.` };
  }
  const value = plain(text);
  if (Number.isNaN(value)) return { fault: `Type the number alone, in digits${unit ? `. Its unit is ${unit}` : ""}.` };
  if (scale && value < 0) return { fault: "This cannot be below 0." };
  return Math.abs(value) > MAX_VALUE ? { fault: "That is too large. The most is a 1 with 15 zeros." } : { value };
}

/** A value as a question or a date field spells it. A date's is its days since 1970, in no zone. */
export const numberOf = (spelt, { type }) => (type === "date" ? Date.parse(spelt.includes("T") ? `${spelt}Z` : spelt) / DAY : Number(spelt));

export function readQuantile(typed, quantity) {
  if (!typed.trim()) return {};
  if (quantity.type !== "date") return readNumber(typed, quantity);
  const value = numberOf(typed, quantity);
  return value >= DAYS[0] && value <= DAYS[1] ? { value } : { fault: "Give a date in the years 1900 to 2999." };
}

/** A recorded quantile as its field takes it, so that it reads one way only. */
export function typedQuantile(whole, decimals, { type }) {
  const value = Number(`${whole}e-${decimals ?? 0}`);
  if (type === "date") return new Date(Math.round(value * 86400) * 1000).toISOString().slice(0, 19).replace("T00:00:00", "");
  return digits(value) + (POINT_PARTS_THOUSANDS && GROUPED.test(digits(value)) ? "0" : "");
}

/** Values as a forecast spells them: 12 digits of the largest, as whole numbers with the fewest decimals. */
export function asQuantiles(values) {
  const largest = Math.max(...values.map(Math.abs)) || MAX_VALUE;
  let decimals = Math.max(0, Math.min(MAX_DECIMALS, DIGITS - 1 - Math.floor(Math.log10(largest))));
  let quantiles = values.map((value) => Math.round(value * Number(`1e${decimals}`)));
  for (; decimals && quantiles.every((whole) => whole % 10 === 0); decimals -= 1) quantiles = quantiles.map((whole) => whole / 10);
  return decimals ? { quantiles, decimals } : { quantiles };
}
