// What the browser keeps. Every name starts with the contest's path, since one host may have several.

export const BASE = new URL(".", location.href);

const named = (parts) => ["foreseal", BASE.pathname, ...parts].map(encodeURIComponent).join(" ");

/** Small records by name. `area` gives the storage, since even naming one that is blocked throws. */
function shelf(area, parts) {
  const names = () => Object.keys(area()).filter((name) => name.startsWith(`${named(parts)} `));
  return {
    get: (name) => JSON.parse(area().getItem(named([...parts, name]))) ?? undefined,
    set: (name, value) => area().setItem(named([...parts, name]), JSON.stringify(value)),
    remove: (name) => area().removeItem(named([...parts, name])),
    all: () => names().map((name) => JSON.parse(area().getItem(name))),
    clear: () => names().forEach((name) => area().removeItem(name)),
  };
}

export const lasting = (...parts) => shelf(() => localStorage, parts);
export const inThisTab = shelf(() => sessionStorage, []);

/** Runs a task while no other tab of this browser runs one under that name. */
export const alone = (name, task) => navigator.locks.request(named([name]), task);

/** Receipts, with more room than a shelf has. A log that was rewritten gives one index twice, so the line and the key tell them apart. */
export function archive(...parts) {
  async function use(mode, act) {
    const connecting = indexedDB.open(named(parts));
    connecting.onupgradeneeded = () => connecting.result.createObjectStore("records", { keyPath: ["index", "line", "key"] });
    await new Promise((onsuccess, fail) => Object.assign(connecting, { onsuccess, onerror: () => fail(connecting.error) }));
    const work = connecting.result.transaction("records", mode);
    const request = act(work.objectStore("records"));
    connecting.result.close();
    await new Promise((oncomplete, fail) => Object.assign(work, { oncomplete, onabort: () => fail(work.error) }));
    return request?.result;
  }
  return {
    all: () => use("readonly", (store) => store.getAll()),
    /** A record that is there already is never replaced. */
    add: (records) => use("readwrite", (store) => records.forEach((record) => (store.add(record).onerror = (event) => event.target.error.name === "ConstraintError" && event.preventDefault()))),
    clear: () => use("readwrite", (store) => store.clear()),
  };
}
