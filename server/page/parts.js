// The pieces that the views are made of. Every string in them is text.

import { troubleWords } from "./words.js";

export const { verdict } = Elements;
const AT_ONCE = 50;
let ids = 0;

export const newId = () => `part-${(ids += 1)}`;

/** An element, as "tag.class.class". An object first gives its attributes, and empty children are left out. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const made = Elements.element(tag, classes.join(" "), ...children.flat(Infinity).filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) if (value !== undefined) made.setAttribute(key, value);
  return made;
}

export const fill = (parent, ...children) => parent.replaceChildren(...h("div", ...children).childNodes);

/** Fills a live region only if that changes its words, so that they are not read out again. */
export function tell(region, ...children) {
  if (h("div", ...children).textContent !== region.textContent) fill(region, ...children);
}

export const heading = (words) => h(words.length > 70 ? "h1.long" : "h1", { tabindex: -1, dir: "auto" }, words.replace(/\s+/g, " "));
export const liveRegion = () => h("div", { role: "status" });
export const questionAddress = (id) => `#question=${encodeURIComponent(id)}`;

/** A user's text with its line breaks. */
export const verbatim = (name, text) => h(`${name}.verbatim`, { dir: "auto" }, text.replaceAll("\t", "    ").split(/\r?\n/).flatMap((line, at) => [at && h("br"), line]));

/**
 * A task that does not start again while it runs. An error is told in `region`.
 * The control is not disabled meanwhile, since that would take the focus from it.
 */
export function once(control, region, task) {
  return async (event) => {
    event?.preventDefault();
    if (control.getAttribute("aria-disabled")) return;
    control.setAttribute("aria-disabled", "true");
    try {
      await task();
    } catch (error) {
      fill(region, verdict("bad", "That did not work.", troubleWords(error)));
    } finally {
      control.removeAttribute("aria-disabled");
    }
  };
}

export function button(name, words, task, region = document.getElementById("news")) {
  const made = h(`button.${name}`, { type: "button" }, words);
  made.addEventListener("click", once(made, region, task));
  return made;
}

/** A list that shows some rows at a time. `state.shown` is how many, and lasts as long as `state`. */
export function rows(items, row, state = {}) {
  const list = h("ul.rows", items.slice(0, (state.shown ??= AT_ONCE)).map(row));
  const more = button("button.plain", "Show more", () => {
    const added = items.slice(state.shown, (state.shown += AT_ONCE)).map(row);
    list.append(...added);
    added[0].querySelector(".title").focus();
    more.hidden = state.shown >= items.length;
  });
  more.hidden = state.shown >= items.length;
  return [list, h("p.actions", more)];
}

export function download(name, text) {
  const address = URL.createObjectURL(new Blob([text], { type: "text/plain;charset=utf-8" }));
  h("a", { href: address, download: name.replace(/[^\w.-]+/g, "-") }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60000);
}
