// The ways in: an invitation, a second person's link, and what to do without a link that works.

import { join, label } from "./keyholders.js";
import { NoAnswer } from "./api.js";
import { parseLink } from "./links.js";
import { button, fill, h, heading, liveRegion, once, verdict } from "./parts.js";
import { BASE, inThisTab } from "./storage.js";
import { switches } from "./view-link.js";
import { troubleWords } from "./words.js";

export const NOT_WHOLE = "That link is not whole. Copy all of it, with the long part after the # sign.";

/** `isUsedHere` if this browser has joined by this very link, which has places left. */
export function invitationView(page, contest, link, isUsedHere, invitee) {
  const result = liveRegion();
  const name = invitee.asks_name && h("input", { id: "name", type: "text", maxlength: 200, autocomplete: "nickname", dir: "auto", "aria-describedby": "name-hint" });
  const submit = h("button.button", invitee.replaces_key ? "Join again" : "Join");
  const without = invitee.forecaster ? ["as ", h("bdi", invitee.forecaster)] : "under a random label";
  const form = h("form",
    name && [h("label", { for: "name" }, "Your name"), name, h("p.hint", { id: "name-hint" }, "It is public, beside your forecasts and score. A nickname will do. Leave it empty to appear ", without, ".")],
    h("p.actions", submit),
    result,
  );
  if (name) {
    name.value = inThisTab.get("name") ?? "";
    name.addEventListener("input", () => inThisTab.set("name", name.value));
  }
  form.addEventListener("submit", once(submit, result, async () => {
    fill(result, h("p.about", "Joining…"));
    try {
      await join(contest, link, (name && name.value.trim().toWellFormed()) || undefined);
    } catch (error) {
      const isOpen = error instanceof NoAnswer;
      return fill(result, verdict(isOpen ? "open" : "bad", "Not confirmed.", `${troubleWords(error)}${isOpen ? " Press the button again: you cannot join twice." : ""}`));
    }
    await page.start("#link");
  }));
  const [whom, others] = [invitee.name ?? invitee.forecaster, switches(page)];
  if (isUsedHere && others.length) {
    return [heading("Welcome back"), h("p.dek", "This browser has already joined by this link."), h("p.actions", others), h("details", h("summary", "I am someone else"), form)];
  }
  return [
    h("p.kicker", "An invitation", whom && [" for ", h("bdi", whom)]),
    heading(invitee.replaces_key ? "Welcome back" : "Say what you think will happen"),
    !invitee.replaces_key && h("p.dek", "You give each question your odds or your best guess, and are scored once the outcome is known. There is no password to make."),
    others.length > 0 && h("div.caution", h("p", "This browser has already joined. You can go on as before, and leave this invitation unused."), h("p.actions", others)),
    invitee.replaces_key && h("p.caution", "You have joined before. Joining again keeps your forecasts, and gives you a new personal link. The old one stops working on every device, and the public record shows that it was replaced."),
    !name && h("p.about", "Your forecasts and score will be published under the name ", h("bdi", whom), "."),
    form,
  ];
}

/** Asks before a personal link takes over from whoever uses this browser. */
export function otherPersonView(page, entrant, take) {
  return [
    heading("This link is someone else’s"),
    h("p.dek", "It is the personal link of ", h("bdi", label(entrant)), ", and this browser is in use by another entrant. Whichever you choose, nobody is removed from it."),
    h("p.actions", switches(page, entrant.keyholder), button("button.plain", ["Switch to ", h("bdi", label(entrant))], take)),
  ];
}

/** For someone who is not in. `why` is what went wrong, if anything did. */
export function outsideView(page, { title = "Open your link to forecast", why, except, more } = {}) {
  const [result, submit] = [liveRegion(), h("button.button", "Open it")];
  const pasted = h("input", { id: "pasted", type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: false });
  const form = h("form", h("label", { for: "pasted" }, "Paste your personal link or invitation"), pasted, h("p.actions", submit), result);
  form.addEventListener("submit", once(submit, result, async () => {
    const link = parseLink(pasted.value);
    if (!link.log) return fill(result, verdict("open", "Not opened.", NOT_WHOLE));
    const address = /https?:\/\/[^#]*/.exec(pasted.value.replace(/\s/g, ""))?.[0];
    // Its secret is for its own server alone.
    if (address && new URL(".", address).href !== BASE.href) return fill(result, verdict("open", "Not opened.", "That link is for another address. Paste it in the browser’s address bar."));
    await page.follow(link);
  }));
  const others = switches(page, except);
  return [
    heading(title),
    h("p.dek", why ?? "This browser does not know you yet, or has forgotten you."),
    others.length > 0 && h("p.actions", others),
    form,
    h("section", h("h2", "No link that works?"), h("p", "Ask the organiser for a new invitation. If you have joined before, it keeps your name, your forecasts and your score.")),
    more,
  ];
}
