// The fields of a forecast: percentages for options or bins, or a number or date for each level.
// Each kind gives its `element`, what is `typed()`, and `read()`: `{values}`, or the `lack` and a field `at` which to mend it.

import { button, h, newId, tell } from "./parts.js";
import { asQuantiles, numberOf, readQuantile, readShare, scaled, sum, typedQuantile, typedShare } from "./values.js";
import { edgeWords, optionWords, rangeWords } from "./words.js";

const { CERTAIN } = Openings;
const { percent } = Receipts;

function field(name, label, attributes, typed, after) {
  const [id, remark] = [newId(), h("p.hint", { id: newId() })];
  const input = h("input", { id, type: "text", autocomplete: "off", "aria-describedby": remark.id, ...attributes });
  input.value = typed ?? "";
  const bar = after && h("div.bar");
  const row = h(name, h("label", { for: id }, label), h("div.box", input, after && h("span", { "aria-hidden": true }, after)), bar, remark);
  // 224 is typed by way of 2 and 22, so a fault of order is not shown in red until the field is left.
  function mark({ fault, note, mayPass }) {
    const isWrong = Boolean(fault) && !(mayPass && document.activeElement === input);
    input.setAttribute("aria-invalid", isWrong);
    remark.classList.toggle("bad", isWrong);
    tell(remark, fault ?? note);
  }
  return { row, input, bar, mark };
}

function shareFields(question, typed) {
  const label = (at) => [h("bdi", optionWords(question, at)), h("span.unseen", ", percent")];
  const fields = question.options.map((_, at) => field("div.field.share", label(at), { inputmode: "decimal" }, typed[at], "%"));
  const readings = () => fields.map(({ input }) => readShare(input.value));
  const put = (shares) => shares.forEach((share, at) => (fields[at].input.value = typedShare(share)));
  const isPair = fields.length === 2;
  const slider = isPair && h("input", { type: "range", min: 0, max: 100, "aria-label": `Slide to set the chance of ${optionWords(question, 0)}` });
  const scale = button("button.plain", "Scale them to 100%", () => {
    put(scaled(readings().map(({ value }) => value)));
    fields.at(-1).input.focus({ preventScroll: true });
    element.dispatchEvent(new Event("input", { bubbles: true }));
  });
  const about = isPair ? "Slide, or type one of the two. The other follows."
    : `Share 100% among them. One that you leave empty gets 0%.${question.quantity ? ` ${edgeWords(question)}` : ""}`;
  const element = h("fieldset", h("legend", "How likely is each?"), h("p.hint", about), fields[0].row, slider, fields.slice(1).map(({ row }) => row), scale);

  if (isPair) {
    slider.addEventListener("input", () => put([slider.value, 100 - slider.value].map((share) => (share * CERTAIN) / 100)));
    fields.forEach(({ input }, at) => input.addEventListener("input", () => {
      const { value } = readShare(input.value);
      fields[1 - at].input.value = value === undefined ? "" : typedShare(CERTAIN - value);
    }));
  }

  function read() {
    const found = readings();
    const [ppb, faulty] = [found.map(({ value }) => value ?? 0), found.findIndex(({ fault }) => fault)];
    const total = sum(ppb);
    fields.forEach(({ mark, bar }, at) => {
      // Among several, small shares are usual, and their sum tells if fractions were meant.
      mark(isPair ? found[at] : { fault: found[at].fault });
      bar.style.setProperty("--share", `${(100 * ppb[at]) / CERTAIN}%`);
      bar.hidden = isPair;
    });
    if (isPair) slider.value = total ? (100 * ppb[0]) / CERTAIN : 50;
    scale.hidden = faulty >= 0 || !total || total === CERTAIN;
    if (faulty >= 0) return { lack: found[faulty].fault, at: fields[faulty].input };
    if (total === CERTAIN) return { values: { ppb } };
    const gap = `${percent(Math.abs(CERTAIN - total))} ${total < CERTAIN ? "is left to give" : "too much"}`;
    return { lack: total ? `They add up to ${percent(total)}: ${gap}.` : "Nothing yet. Give your percentages above.", at: fields[0].input };
  }
  return { element, read, typed: () => fields.map(({ input }) => input.value) };
}

function quantileFields({ quantity }, typed) {
  const { levels, range, unit, scale } = quantity;
  const isDate = quantity.type === "date";
  const [below, above, lower] = isDate ? ["before", "after", "earlier"] : ["below", "above", "lower"];
  const [low, high] = range?.map((bound) => numberOf(bound, quantity)) ?? [];

  function label(level) {
    if (level === CERTAIN / 2) return ["Best guess ", h("span.hint", `As likely ${below} this as ${above}`)];
    const [name, side, chance] = level < CERTAIN / 2 ? [isDate ? "Early" : "Low", below, level] : [isDate ? "Late" : "High", above, CERTAIN - level];
    return [`${name} ${levels.length === 3 ? "end" : `(${percent(level)})`} `, h("span.hint", `${percent(chance)} chance that it is ${side} this`)];
  }

  // A phone's keypad for decimals may have no minus sign.
  const kind = !isDate ? { inputmode: scale || low >= 0 ? "decimal" : undefined }
    : typed.some((text) => text.includes("T")) ? { type: "datetime-local", step: 1 } : { type: "date", min: "1900-01-01", max: "2999-12-31" };
  const shown = (text) => (kind.step && text && !text.includes("T") ? `${text}T00:00` : text);
  const fields = levels.map((level, at) => field("div.field", label(level), kind, shown(typed[at])));
  const legend = isDate ? "When will it be?" : ["What will the number be?", unit && [" In ", h("bdi", unit), "."]].flat();
  const element = h("fieldset", h("legend", legend), range && h("p.hint", `The question’s range is ${rangeWords(quantity)}.`), fields.map(({ row }) => row));
  element.addEventListener("focusout", read);

  function read() {
    const found = fields.map(({ input }) => readQuantile(input.value, quantity));
    let highest = -Infinity;
    for (const [at, each] of found.entries()) {
      if (each.value < highest) Object.assign(each, { fault: `This cannot be ${lower} than one that is listed before it.`, mayPass: true });
      if (each.value < low || each.value > high) each.note = "That is outside the question’s range. Check it before you send.";
      highest = Math.max(highest, each.value ?? highest);
      fields[at].mark(each);
    }
    const [faulty, empty] = [found.findIndex(({ fault }) => fault), found.findIndex(({ value }) => value === undefined)];
    if (faulty >= 0) return { lack: found[faulty].fault, at: fields[faulty].input };
    if (empty >= 0) return { lack: `Nothing yet. Fill in ${levels.length > 1 ? `all ${levels.length} ${quantity.type}s` : `the ${quantity.type}`} above.`, at: fields[empty].input };
    return { values: asQuantiles(found.map(({ value }) => value)) };
  }
  return { element, read, typed: () => fields.map(({ input }) => input.value) };
}

export const fieldsFor = (question, typed) => (question.options.length ? shareFields : quantileFields)(question, typed);

/** Recorded values as their fields take them. */
export const typedFrom = ({ quantity }, { ppb, quantiles = [], decimals } = {}) => ppb?.map(typedShare) ?? quantiles.map((whole) => typedQuantile(whole, decimals, quantity));
