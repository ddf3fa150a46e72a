// One question: its criteria, the form, what will be recorded, and what came of sending it.

import { NoAnswer, Refusal } from "./api.js";
import { fieldsFor, typedFrom } from "./fields.js";
import { button, fill, h, heading, liveRegion, once, questionAddress, tell, verbatim, verdict } from "./parts.js";
import { correctionsBy } from "./questions.js";
import { meaning, send } from "./sending.js";
import { reminder } from "./view-link.js";
import { UNCOUNTED, correctionWords, moment, publicWords, saidLines, saidWords, timeLeft, troubleWords } from "./words.js";

const MAX_RATIONALE = 20000;
const LONG_CRITERIA = 600;
const KEPT = "What you typed is kept here.";
const WAITING = ["open", "Not confirmed yet.", "It may or may not have arrived. This page keeps trying while it is open, and it cannot be recorded twice."];

const sentences = (question, values) => saidLines(question, values).map((words) => h("p.said", { dir: "auto" }, words));
const toList = () => h("a.button.plain", { href: "#questions" }, "All questions");

/** Why an entry was not recorded, or is not known to be, as the words of a verdict. */
export function failureWords(error, isWaiting) {
  if (isWaiting && !(error instanceof Proofs.Failure)) return [WAITING[0], WAITING[1], `${troubleWords(error)} ${WAITING[2]}`];
  if (error instanceof NoAnswer) return ["open", "Not sent.", `${error.message} ${KEPT} Send it again when you can.`];
  if (error.code === "changed") return ["open", "Not recorded.", `The organiser has changed the question or its rules. Read it again, check your answer, and send it anew. ${KEPT}`];
  if (error.code === "late") return ["bad", "Too late.", "The question has closed, so this was not recorded. Anything that you sent before stands."];
  if (error.code === "conflict") return ["open", "Not recorded.", `You sent a later answer from another device. If you mean this one, send it again. ${KEPT}`];
  return ["bad", isWaiting ? "No valid receipt." : "Not recorded.", `${troubleWords(error)} ${KEPT}`];
}

/** What is shown once an entry has a good receipt. */
export function recordedView({ entrant, show }, question, { values, event, status }) {
  const all = [...entrant.questions.keys()];
  const after = all.indexOf(question.id) + 1;
  const next = [...all.slice(after), ...all.slice(0, after)].find((id) => id !== question.id && !entrant.standing(id));
  const checked = `${moment(event.recorded)}. Your receipt was checked, and is kept in your history.`;
  const told = UNCOUNTED[status] ? verdict("open", "Recorded, but it does not count:", `${UNCOUNTED[status]}.`) : verdict("good", "✓ Recorded", checked);
  return [
    heading(values ? "Your forecast is in" : "Your forecast is withdrawn"),
    h("p.dek", { dir: "auto" }, question.title),
    values ? h("div.preview", sentences(question, values)) : h("p", "It stays on the record, and may still count for the days on which it stood. You can forecast again until the close."),
    told,
    !next && values && h("p", "You have answered every open question."),
    h("p.actions", next && h("a.button", { href: questionAddress(next) }, "Next question"), toList(), button("button.plain", values ? "Change it" : "Forecast again", () => show())),
    reminder(entrant.account),
  ];
}

const discarding = ({ entrant, show }, id, words) => button("button.plain", words, () => {
  entrant.drafts.remove(id);
  show();
});

function closedView(page, id, told) {
  const draft = page.entrant.drafts.get(id);
  return [
    heading("This question is not open"),
    h("p.dek", { dir: "auto" }, draft?.title ?? id),
    told && verdict(...told),
    draft && h("div.preview", h("h2", "What you had typed"), h("p.said", draft.typed.filter(Boolean).join(" · ")), verbatim("p", draft.why)),
    h("p.actions", toList(), h("a.button.plain", { href: "#history" }, "Your history"), draft && discarding(page, id, "Discard what I typed")),
  ];
}

function criteriaOf({ criteria }) {
  if (!criteria) return undefined;
  const text = verbatim("p.criteria", criteria);
  return criteria.length > LONG_CRITERIA ? h("details", h("summary", "How it will be decided"), text) : text;
}

/** `told` is the words of a verdict on the last attempt, if there was one. */
export function questionView(page, id, told) {
  const { entrant, show } = page;
  const { contest, drafts, outbox } = entrant;
  const [question, standing, draft] = [entrant.questions.get(id), entrant.standing(id), drafts.get(id)];
  if (!question) return closedView(page, id, told);

  const seen = draft?.seen ?? (standing ? correctionsBy(question, standing.event.recorded) : Infinity);
  const unseen = question.corrections.slice(seen);
  const fields = fieldsFor(question, draft?.typed ?? typedFrom(question, standing?.values));
  const why = h("textarea", { id: "why", rows: 4, dir: "auto" });
  why.value = draft?.why ?? standing?.rationale ?? "";
  const [said, secrecy, result] = [liveRegion(), h("p.hint"), liveRegion()];
  const submit = h("button.button", standing ? "Update my forecast" : "Send my forecast");
  const form = h("form", { novalidate: "" },
    fields.element,
    h("details", { open: why.value ? "" : undefined }, h("summary", "Add your reasons (optional)"), h("label.unseen", { for: "why" }, "Your reasons"), why),
    h("div.preview", h("h2", "What will be recorded"), said, secrecy),
    h("p.actions", submit),
    result,
  );

  function read() {
    const [found, reasons] = [fields.read(), why.value.trim().toWellFormed()];
    const over = [...reasons].length - MAX_RATIONALE;
    const { values, lack, at } = found.values && over > 0 ? { lack: `Your reasons are ${Proofs.count(over, "character")} too long.`, at: why } : found;
    tell(said, values ? sentences(question, values) : h("p", lack), values && reasons && h("p", "With your reasons, as you typed them."));
    tell(secrecy, publicWords(question, reasons ? "your numbers and reasons" : "your numbers"));
    return { values, lack, at, reasons, means: values && meaning(values, reasons) };
  }

  const isStanding = (means) => standing?.event.signature && !unseen.length && !outbox.get(id) && means === meaning(standing.values, standing.rationale);

  function keepDraft() {
    const { means } = read();
    const isEmpty = !standing && !why.value && !fields.typed().some(Boolean);
    if (isEmpty || isStanding(means)) drafts.remove(id);
    else drafts.set(id, { id, title: question.title, typed: fields.typed(), why: why.value, means, seen: Math.min(seen, question.corrections.length) });
  }

  async function record(values, reasons) {
    fill(result, h("p.about", "Sending…"));
    try {
      const entry = await send(entrant, question, values, reasons);
      if (form.isConnected) show(recordedView(page, question, entry));
    } catch (error) {
      const words = failureWords(error, outbox.get(id));
      fill(result, verdict(...words));
      result.scrollIntoView({ block: "nearest" });
      if (!form.isConnected) page.announce(question, words);
      else if (error instanceof Refusal && (await page.renew()) && form.isConnected) show(questionView(page, id, words));
    }
  }

  form.addEventListener("input", () => {
    fill(result, outbox.get(id) && verdict(...WAITING));
    try {
      keepDraft();
    } catch (error) {
      fill(result, verdict("open", "What you type is not being kept.", troubleWords(error)));
    }
  });
  form.addEventListener("submit", once(submit, result, async () => {
    const { values, lack, at, reasons, means } = read();
    if (!values) {
      fill(result, verdict("open", "Not sent.", lack.replace("Nothing yet. ", "")));
      return at.focus();
    }
    // Another device may have changed what stands.
    if (isStanding(means) && (await page.renew()) && entrant.standing(id)?.index === standing.index) {
      return fill(result, verdict("good", "Nothing to send.", "This is your forecast already."));
    }
    keepDraft();
    await record(values, reasons);
  }));
  read();
  if (outbox.get(id)) fill(result, verdict(...WAITING));

  return [
    h("p.kicker", timeLeft(question, contest.time), question.category && [" · ", h("bdi", question.category)]),
    heading(question.title),
    told && h("div", { role: "alert" }, verdict(...told)),
    unseen.length > 0 && h("div.caution", h("p", h("b", `The organiser has corrected this question since you ${standing ? "answered" : "began"}.`)), unseen.map((each) => verbatim("p", correctionWords(each)))),
    question.closes && h("p.about", `Closes ${moment(question.closes)}. You can change your answer until then.`),
    criteriaOf(question),
    form,
    standing && h("section",
      h("h2", "Your forecast as it stands"),
      h("p", { dir: "auto" }, saidWords(question, standing.values)),
      h("p.hint", `Recorded ${moment(standing.event.recorded)}.`),
      draft && h("p.actions", discarding(page, id, "Discard my changes")),
      h("details", h("summary", "Withdraw it"),
        h("p.about", "From now on you would have no forecast on this question. What you sent stays on the record, and may still count for the days on which it stood."),
        h("p.actions", button("button.plain", "Withdraw my forecast", () => record(), result))),
    ),
  ];
}
