// The personal link: saving it, being reminded to, and who else this browser holds a link for.

import { amend, choose, forget, joined, label, namesakes } from "./accounts.js";
import { personalLink } from "./links.js";
import { button, download, fill, h, heading, liveRegion, verdict } from "./parts.js";
import { receiptsButton } from "./view-history.js";

export const reminder = (account) =>
  !account.saved && h("p.caution", h("a", { href: "#link" }, "Save your personal link"), ", so that you can get back in if this browser forgets you.");

/** A button for each account but one, that goes on as it. */
export const switches = (page, except) =>
  joined().filter(({ seed, replaced }) => seed !== except?.seed && !replaced).map((account) => button("button.plain", ["Go on as ", h("bdi", label(account))], () => {
    choose(account);
    return page.start("#questions");
  }));

export function linkView(page) {
  const { entrant } = page;
  const { account, contest } = entrant;
  const [link, result, others] = [personalLink(account), liveRegion(), switches(page, account)];
  const box = Object.assign(h("textarea", { id: "personal", rows: 2, readonly: "", spellcheck: false }), { value: link });
  box.addEventListener("focus", () => box.select());
  box.addEventListener("copy", askIfSaved);
  const onward = h("p.actions");
  const toQuestions = (name, words) => h(`a.${name}`, { href: "#questions" }, words);

  function saved(word, words) {
    amend(account, { saved: true });
    fill(result, verdict("good", word, words));
    fill(onward, toQuestions("button", "Go to the questions"));
  }

  function confirm() {
    amend(account, { saved: true });
    location.hash = "#questions";
  }

  // A link that was only copied is not yet anywhere safe.
  function askIfSaved() {
    if (!account.saved) fill(onward, button("button", "I have saved it", confirm), toQuestions("button.plain", "Later"));
  }

  async function copy() {
    askIfSaved();
    try {
      await navigator.clipboard.writeText(link);
      fill(result, verdict("good", "Copied.", "Now paste it somewhere safe, such as your notes or a message to yourself."));
    } catch {
      box.focus();
      fill(result, verdict("open", "Not copied.", "This browser did not allow it. The link is selected: copy it by hand."));
    }
  }

  async function share() {
    try {
      await navigator.share({ title: `My personal link: ${contest.title}`, url: link });
      saved("Sent.", "Keep it to yourself.");
    } catch (error) {
      if (error.name !== "AbortError") throw error;
    }
  }

  function save() {
    download(`personal-link-${entrant.id}.txt`, `${link}\n`);
    saved("Downloaded.", "Keep the file to yourself.");
  }

  const removal = liveRegion();
  async function remove() {
    if (!account.saved) return fill(removal, verdict("open", "Not removed.", "This browser may have the only copy of your personal link. Save it first, above."));
    await entrant.receipts.clear();
    for (const shelf of [entrant.drafts, entrant.outbox]) shelf.clear();
    namesakes(account).forEach(forget);
    await page.start("#questions");
  }

  fill(onward, account.saved ? toQuestions("button", "Go to the questions") : toQuestions("button.plain", "Later"));
  const saving = account.saved ? "button.plain" : "button";
  return [
    h("p.kicker", "You are in, as ", h("bdi", label(entrant))),
    heading(account.saved ? "Your personal link" : "Save your personal link"),
    h("p.dek", "There is no password. This link gets you back in, here or on any other device."),
    h("p.about", "Anyone who has it can forecast as you, so show it to nobody, not even the organiser. If you lose it, ask them for a new invitation."),
    h("label.unseen", { for: "personal" }, "Your personal link"),
    box,
    h("p.actions", button(saving, "Copy", copy, result), navigator.share && button(saving, "Send to myself", share, result), button(saving, "Download", save, result)),
    result,
    onward,
    others.length > 0 && h("section", h("h2", "Others who use this browser"), h("p.actions", others)),
    h("section", h("details", h("summary", "Is this a shared device?"),
      h("p.about", "You can take your link, your receipts and anything unsent off this browser. Your forecasts stay in the contest. Download your receipts first. If you opened your personal link here, clear it from the browser’s history too."),
      receiptsButton(entrant),
      h("p.actions", button("button.plain", "Remove me from this browser", remove, removal)),
      removal)),
  ];
}
