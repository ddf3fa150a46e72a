// Makes elements in which every string is text, and never markup.
"use strict";

const Elements = (() => {
  /** Characters that could hide or reorder the words around them are spelled out. */
  const harmless = (text) => text.replace(/(?![\u200c\u200d])[\p{Cc}\p{Cf}]/gu, (found) => `\\u{${found.codePointAt(0).toString(16)}}`);

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children.map((child) => (child instanceof Node ? child : harmless(String(child)))));
    return made;
  }

  const sentence = (className, word, words) => element("p", className, element("b", "", word), ` ${words}`);

  /** `limits` are `[word, words]` pairs. They stand inside the verdict, to be read with it. */
  const verdict = (state, word, words, ...limits) =>
    element("div", `verdict ${state}`, sentence("", word, words), ...limits.map((limit) => sentence("limit", ...limit)));

  return { harmless, element, verdict };
})();
