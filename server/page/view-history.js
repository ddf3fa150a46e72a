// All that an entrant has sent, whether it counts, and their receipts.

import { letterFor, together } from "./letter.js";
import { button, download, fill, h, heading, liveRegion, rows, verbatim, verdict } from "./parts.js";
import { UNCOUNTED, clipped, moment, saidWords, troubleWords } from "./words.js";

/** A button that saves the receipts as a file, and the place where it says how that went. */
export function receiptsButton(entrant) {
  const result = liveRegion();
  async function save() {
    fill(result, h("p.about", "Checking your receipts…"));
    const { text, count, missing, error } = await letterFor(entrant);
    download(`receipts-${entrant.id}.txt`, text);
    const saved = `The file has ${Proofs.count(count, "receipt")}. It shows your numbers, so keep it to yourself.`;
    const told = missing ? ["bad", "Saved.", `${saved} The server no longer lists ${missing} of them. Keep the file, and tell the organiser.`]
      : error ? ["open", "Saved only those that this browser kept.", `${saved} ${troubleWords(error)}`]
      : ["good", "Checked and saved.", saved];
    fill(result, verdict(...told));
  }
  return [h("p.actions", button("button.plain", "Download my receipts", save, result)), result];
}

function row({ index, event, values, rationale, question, status, proofs, missing }, isReplaced) {
  const by = event.signature ? "" : " The organiser entered it, before you joined.";
  return h("li",
    h("span.title", { tabindex: -1, dir: "auto" }, clipped(question.title.replace(/\s+/g, " "), 300)),
    h("p", { dir: "auto" }, saidWords(question, values)),
    rationale && h("details", h("summary", "Your reasons"), verbatim("p", rationale)),
    UNCOUNTED[status] && h("p.bad", `It does not count: ${UNCOUNTED[status]}.`),
    missing && h("p.bad", "The server no longer lists this, though you have its receipt. Download your receipts, and tell the organiser."),
    h("p.hint", `${moment(event.recorded)} · entry ${index}${proofs.length ? " · receipt kept" : ""}.${by}${isReplaced ? " A later entry took its place." : ""}`),
  );
}

export function historyView({ entrant }) {
  const [result, list] = [liveRegion(), h("div")];
  async function load() {
    const kept = await entrant.receipts.all();
    const listed = await entrant.read("latest=false").catch((error) => fill(result, verdict("open", "These are only the entries that this browser kept.", troubleWords(error))));
    const entries = together(kept, listed).filter(({ question }) => question);
    const last = new Map(entries.filter(({ status }) => status === "counted").map(({ event, index }) => [event.question, index]));
    if (listed) fill(result, !entries.length && h("p", "You have sent nothing yet."));
    fill(list, entries.length > 0 && rows(entries.reverse(), (entry) => row(entry, entry.status === "counted" && entry.index < last.get(entry.event.question))));
  }
  fill(result, h("p.about", "Fetching your entries…"));
  load().catch((error) => fill(result, verdict("bad", "That did not work.", troubleWords(error))));
  return [
    heading("Your history"),
    h("p.about", "The latest comes first. Each entry has a receipt, with which you can prove what you sent and when."),
    ...receiptsButton(entrant),
    result,
    list,
  ];
}
