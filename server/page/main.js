// Opens the page: takes any link from the address, finds who is here, and shows the view that the address names.

import { amend, choose, current, join, joined, label, namesakes, unanswered } from "./keyholders.js";
import { Refusal, call } from "./api.js";
import { Contest, OtherContest } from "./contest.js";
import { Entrant } from "./entrant.js";
import { hasDropped } from "./letter.js";
import { isLink, parseLink } from "./links.js";
import { button, fill, h, heading, questionAddress, verdict } from "./parts.js";
import { sendWaiting } from "./sending.js";
import { archive, inThisTab } from "./storage.js";
import { NOT_WHOLE, invitationView, otherPersonView, outsideView } from "./view-entering.js";
import { historyView, receiptsButton } from "./view-history.js";
import { linkView } from "./view-link.js";
import { listView } from "./view-list.js";
import { failureWords, questionView, recordedView } from "./view-question.js";
import { clipped, troubleWords } from "./words.js";

const RETRY_EVERY = 10000;
const STALE_AFTER = 60000;
const [main, nav, news] = ["main", "nav", "#news"].map((part) => document.querySelector(part));
const byId = (id) => document.getElementById(id);
// What the views can use. `entrant` is there once someone is in.
const page = { entrant: undefined, show, start, follow, renew, announce };
let renewed = 0, lastQuestion;

const askedFor = () => new URLSearchParams(location.hash.slice(1)).get("question");
const linkTo = (address) => [...main.querySelectorAll("a.title")].find(({ href }) => href === address);
const isList = () => !askedFor() && !VIEWS.has(location.hash);

const scoreView = ({ entrant }) => entrant.page ? [heading("Your score"), h("p.actions", h("a.button", { href: entrant.page }, "See your score"))] : [
  heading("No score yet"),
  h("p.dek", entrant.contest.seal ? "You are not in the latest results. You will be in the next that the organiser publishes." : "The organiser has published no results yet. They will be here."),
];
const VIEWS = new Map([["#history", historyView], ["#link", linkView], ["#score", scoreView]]);

function entitle({ title }) {
  fill(byId("contest"), title);
}

/** Shows a view, or else the one that the address names, and puts the focus at its start. */
function show(view) {
  const { entrant } = page;
  const id = askedFor();
  fill(main, view ?? (id ? questionView(page, id) : (VIEWS.get(location.hash) ?? listView)(page)));
  nav.hidden = !entrant;
  fill(byId("who"), entrant && ["You are forecasting as ", h("bdi", label(entrant)), ". Times are in this device’s time zone."]);
  if (entrant) {
    byId("score").href = entrant.page ?? "#score";
    byId("standings").href = entrant.contest.seal ? "site/index.html" : "#score";
  }
  const section = nav.querySelector(`[href="${VIEWS.has(location.hash) ? location.hash : "#questions"}"]`);
  for (const link of nav.children) link.ariaCurrent = link === section ? "page" : null;
  const title = main.querySelector("h1");
  document.title = `${clipped(title.textContent, 100)} · ${byId("contest").textContent}`;
  const cameFrom = lastQuestion && linkTo(new URL(questionAddress(lastQuestion), location).href);
  lastQuestion = id;
  scrollTo(0, 0);
  (cameFrom || title).focus({ preventScroll: !cameFrom });
}

/** If the list is on the screen and has changed, draws it again, and keeps the reader's place in it. */
function redrawList() {
  const [view, focused, top] = [isList() && h("div", listView(page)), document.activeElement, scrollY];
  if (!view || view.textContent === main.textContent || focused.matches("input")) return;
  const hadFocus = main.contains(focused);
  fill(main, [...view.childNodes]);
  scrollTo(0, top);
  if (hadFocus) (linkTo(focused.href) ?? main.querySelector("h1")).focus({ preventScroll: true });
}

/** Tells what came of an entry whose question is not on the screen. */
function announce({ id, title }, words) {
  const told = Object.assign(verdict(...words), { about: id });
  told.append(h("p.limit", h("a", { href: questionAddress(id), dir: "auto" }, clipped(title, 200))));
  const earlier = [...news.children].find(({ about }) => about === id);
  if (earlier?.textContent === told.textContent) return;
  earlier?.remove();
  news.append(told);
}

function showTrouble(error, keyholder) {
  page.entrant = undefined;
  const isShutOut = error.code === "no-key";
  if (isShutOut && keyholder?.id) amend(keyholder, { replaced: true });
  if (!(isShutOut || error instanceof OtherContest || error.code === "bad-invitation")) {
    return show([heading("The contest did not open"), h("p.dek", troubleWords(error)), h("p.actions", button("button", "Try again", () => start())), keptReceipts(error)]);
  }
  inThisTab.remove("link");
  call("v1/contest").then(entitle, () => {});
  const why = isShutOut ? "It stops working when you join again by a new invitation. Open your newer personal link. If you did not join again, tell the organiser at once." : error.message;
  const title = isShutOut ? "This personal link no longer works" : "This link does not work here";
  show(outsideView(page, { title, why, except: keyholder, more: keptReceipts(error) }));
}

/** Whatever keeps someone out, they can still save the receipts that this browser has. */
function keptReceipts(error) {
  // A browser that blocks its storage has none, and throws if it is asked.
  const { id, name, log, contest } = (error.name !== "SecurityError" && current()) || {};
  if (!id) return undefined;
  const entrant = { id, name, contest: { origin: log.split("+")[0] }, receipts: archive(contest, id, "receipts"), read: () => Promise.reject(error) };
  return h("section", h("h2", "Your receipts"), receiptsButton(entrant));
}

/** Fetches the questions and entries again. False if that failed. */
async function renew() {
  const { entrant } = page;
  try {
    await entrant.renew();
    renewed = Date.now();
    return page.entrant === entrant;
  } catch (error) {
    if (page.entrant === entrant && (error.code === "no-key" || error instanceof OtherContest)) showTrouble(error, entrant.keyholder);
    return false;
  }
}

/** Brings the list up to date. A form is left alone, since it is signed as it was shown. */
async function freshen() {
  if (page.entrant && Math.abs(Date.now() - renewed) >= STALE_AFTER && (await renew())) redrawList();
}

async function retry() {
  const { entrant } = page;
  if (!entrant?.outbox.all().length) return;
  for (const { sent, entry, error } of await sendWaiting(entrant)) {
    if (error instanceof Refusal) await renew();
    if (page.entrant !== entrant) return;
    const [words, question] = [error && failureWords(error, entrant.outbox.get(sent.id)), entrant.questions.get(sent.id)];
    const isShown = askedFor() === sent.id && question && main.querySelector("form");
    if (isShown && entry && !entrant.drafts.get(sent.id)) show(recordedView(page, question, entry));
    else if (isShown && error instanceof Refusal) show(questionView(page, sent.id, words));
    else announce(sent, words ?? ["good", "Now recorded.", entry.status === "counted" ? "Your receipt was checked." : "It does not count: your history says why."]);
    redrawList();
  }
}

async function warnIfDropped(entrant) {
  // If the history cannot be read now, its own view says why.
  if (!(await hasDropped(entrant).catch(() => false)) || page.entrant !== entrant) return;
  news.append(verdict("bad", "The server no longer lists an entry of yours.", "Your history shows which. Download your receipts there, and tell the organiser."));
}

function enter(entrant, fields) {
  choose(entrant.keep(fields));
  for (const name of ["link", "name"]) inThisTab.remove(name);
  [page.entrant, renewed] = [entrant, Date.now()];
  entitle(entrant.contest);
  show();
  warnIfDropped(entrant);
  return retry();
}

async function openPersonal({ log, seed }) {
  const [entrant, here] = [await Entrant.open({ log, seed }), current()];
  entitle(entrant.contest);
  const take = () => enter(entrant, { saved: true });
  const isOther = here && !here.replaced && here.contest === entrant.contest.id && here.id !== entrant.id;
  return isOther ? show(otherPersonView(page, entrant, take)) : take();
}

async function openInvitation(link) {
  const contest = await Contest.open(link.log);
  entitle(contest);
  const [sent, own] = [unanswered(link.secret), joined().find(({ secret }) => secret === link.secret)];
  // They pressed Join, and the reply was lost. If it is refused, the invitation shows why.
  if (sent && (await join(contest, link, sent.name).catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error))))) return start("#link");
  try {
    show(invitationView(page, contest, link, Boolean(own), await call("v1/invitation", { body: JSON.stringify({ secret: link.secret }) })));
  } catch (error) {
    // People come back by the e-mail that they joined from.
    if (!(own && error.code === "bad-invitation")) throw error;
    choose(namesakes(own).find(({ replaced }) => !replaced) ?? own);
    await start("#questions");
  }
}

/** A link waits in this tab, and not in the address bar or the history, until it has been dealt with. */
function follow(link) {
  inThisTab.set("link", link);
  return start();
}

/** Finds who is here. With a fragment, it drops any link that waits, and goes there. */
async function start(fragment) {
  let keyholder;
  page.entrant = undefined;
  fill(news);
  try {
    if (fragment) {
      inThisTab.remove("link");
      history.replaceState(null, "", fragment);
    } else if (isLink(location.hash)) {
      const link = parseLink(location.hash);
      history.replaceState(null, "", location.pathname);
      inThisTab.set("link", link);
    }
    if (!isSecureContext) throw new Error("Browsers sign forecasts only at an https address. Tell the organiser.");
    const link = inThisTab.get("link") ?? (!current() && unanswered());
    if (link && !link.log) throw new Refusal({ code: "bad-invitation", message: NOT_WHOLE });
    if (link) return await (link.secret ? openInvitation(link) : openPersonal(link));
    if ((keyholder = current())) return await enter(await Entrant.open(keyholder));
    const contest = await call("v1/contest");
    entitle(contest);
    show(outsideView(page, { more: contest.seal && h("p", h("a", { href: "site/index.html" }, "See the standings")) }));
  } catch (error) {
    showTrouble(error, keyholder);
  }
}

addEventListener("hashchange", () => {
  if (isLink(location.hash) || !page.entrant) return start();
  fill(news);
  show();
  return freshen();
});
addEventListener("online", retry);
document.addEventListener("visibilitychange", () => document.hidden || retry().then(freshen));
setInterval(retry, RETRY_EVERY);
start();
