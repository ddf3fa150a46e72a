// The open questions, soonest to close first, and which of them still want an answer.

import { label } from "./keyholders.js";
import { fill, h, heading, questionAddress, rows, tell } from "./parts.js";
import { correctionsBy } from "./questions.js";
import { reminder } from "./view-link.js";
import { clipped, moment, saidWords, timeLeft } from "./words.js";

const { folded } = Tables;
const FEW = 8;
// It lasts while the page is open, so coming back from a question finds the list as it was.
const state = { search: "", onlyLeft: false };

const titleLink = ({ id, title }) => h("a.title", { href: questionAddress(id), dir: "auto" }, clipped(title.replace(/\s+/g, " "), 300));

function row(entrant, question) {
  const { id, closes, corrections } = question;
  const standing = entrant.standing(id);
  const due = entrant.outbox.get(id) ? "Not confirmed yet"
    : entrant.drafts.get(id) ? "Typed, but not sent"
    : !standing ? (entrant.latest.has(id) ? "Withdrawn" : "Not answered")
    : correctionsBy(question, standing.event.recorded) < corrections.length && "Corrected since you answered";
  return h("li",
    titleLink(question),
    h("p.hint", timeLeft(question, entrant.contest.time), closes && ` · ${moment(closes)}`),
    standing && h("p.good", "✓ ", h("bdi", clipped(saidWords(question, standing.values), 140))),
    due && h("p", h("span.tag.due", due)),
  );
}

export function listView({ entrant }) {
  const all = [...entrant.questions.values()];
  const left = all.filter(({ id }) => !entrant.standing(id)).length;
  const search = Object.assign(h("input", { type: "search", "aria-label": "Search the questions", placeholder: "Search" }), { value: state.search });
  const onlyLeft = Object.assign(h("input", { type: "checkbox" }), { checked: state.onlyLeft });
  const [found, list] = [h("p.hint", { role: "status" }), h("div")];
  const filters = all.length > FEW && h("div", { role: "search" }, search, h("label.tick", onlyLeft, "Only those I have not answered"), found);

  function draw() {
    const words = folded(state.search).split(/\s+/);
    const matches = ({ id, title, category }) => {
      const text = folded(`${title} ${id} ${category ?? ""}`);
      return !(state.onlyLeft && entrant.standing(id)) && words.every((word) => text.includes(word));
    };
    const chosen = filters ? all.filter(matches) : all;
    tell(found, chosen.length < all.length && `${Proofs.count(chosen.length, "question")} found.`);
    fill(list, chosen.length > 0 && rows(chosen, (question) => row(entrant, question), state));
  }

  if (filters) {
    filters.addEventListener("input", () => {
      Object.assign(state, { search: search.value, onlyLeft: onlyLeft.checked, shown: undefined });
      draw();
    });
  }
  draw();
  const unsent = entrant.drafts.all().filter(({ id }) => !entrant.questions.has(id));
  const progress = !all.length ? "No question is open just now. Look again later."
    : left ? `You have ${left.toLocaleString("en")} of ${all.length.toLocaleString("en")} left to answer.`
    : "You have answered them all. You can change an answer until its question closes.";
  return [
    h("p.kicker", h("bdi", label(entrant))),
    heading("Open questions"),
    h("p.dek", progress),
    reminder(entrant.keyholder),
    filters,
    list,
    unsent.length > 0 && h("section", h("h2", "Closed before you sent what you typed"), rows(unsent, (draft) => h("li", titleLink(draft)))),
  ];
}
