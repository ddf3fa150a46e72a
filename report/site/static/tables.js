// Makes tables sortable and searchable. A table that runs over several pages fetches the others
// when it is first used, so that both always cover all of its rows.
"use strict";

const Tables = (() => {
  const SHOWN = 500;
  const WORTH_SEARCHING = 3;
  const collator = new Intl.Collator("en", { numeric: true });
  // Letters that Unicode does not take apart into a plain one and a mark.
  const LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };
  /** A text as a search compares it, with no case or accents. */
  const folded = (text) =>
    text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[^ -~]/g, (letter) => LETTERS[letter] ?? letter).trim();

  /** The rows whose name, id or words hold a text: exact names and ids first. Figures are not searched. */
  function matching(rows, words) {
    const [exact, others] = [[], []];
    for (const row of rows) {
      const link = row.querySelector("th a");
      const names = [link?.textContent, link?.dataset.id].map((name) => folded(name ?? ""));
      const texts = [...row.querySelectorAll("th, .words")].map((cell) => folded(cell.textContent));
      if (names.includes(words)) exact.push(row);
      else if ([...names, ...texts].some((text) => text.includes(words))) others.push(row);
    }
    return [...exact, ...others];
  }

  /** What a cell sorts by, or null if it is missing. "<1%" lies between 0% and 1%. */
  function valueOf(cell, kind) {
    const text = cell.textContent.trim();
    if (kind === "text") return text === "–" ? null : text;
    if (/^\d{4}-\d\d-\d\d$/.test(text)) return Date.parse(text);
    const number = parseFloat(text.replace("−", "-").replace(/[,<>]/g, ""));
    return Number.isNaN(number) ? null : number + ({ "<": -0.5, ">": 0.5 }[text[0]] ?? 0);
  }

  function sorted(rows, { column, kind, sign }) {
    const compare = kind === "text" ? collator.compare : (a, b) => a - b;
    return rows
      .map((row) => [valueOf(row.cells[column], kind), row])
      .sort(([a], [b]) => (a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b)))
      .map(([, row]) => row);
  }

  async function allRows(list, progress) {
    const { first, pages } = list.dataset;
    const rows = [];
    for (let number = 1; number <= pages; number++) {
      progress(`Loading page ${number} of ${pages}…`);
      const response = await fetch(number === 1 ? first : first.replace(/html$/, `${list.id}-${number}.html`));
      if (!response.ok) throw new Error(response.statusText);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      rows.push(...page.getElementById(list.id).querySelector("tbody").rows);
    }
    return rows;
  }

  function enliven(list) {
    const table = list.querySelector("table");
    const body = table.tBodies[0];
    const own = [...body.rows];
    const pager = list.querySelector(".pager");
    const tools = Object.assign(document.createElement("div"), { className: "tools" });
    const status = Object.assign(document.createElement("span"), { role: "status" });
    const search = Object.assign(document.createElement("input"), { type: "search", placeholder: "Search" });
    search.ariaLabel = `Search: ${table.parentElement.ariaLabel}`;
    const say = (words) => (status.textContent = words);
    const more = Object.assign(document.createElement("button"), { type: "button", className: "button plain more", hidden: true });
    let order, loading;

    function load() {
      if (!pager) return own;
      return location.protocol === "file:" ? null : allRows(list, say).catch(() => null);
    }

    async function update(shown = SHOWN) {
      const whole = await (loading ??= load());
      // After a failed fetch, the next search or sort tries again.
      if (!whole) loading = undefined;
      const words = folded(search.value);
      const isAsWritten = !words && !order;
      const ordered = order ? sorted(whole ?? own, order) : (whole ?? own);
      const rows = isAsWritten ? own : words ? matching(ordered, words) : ordered;
      body.replaceChildren(...rows.slice(0, shown));
      more.hidden = rows.length <= shown;
      more.textContent = `Show ${Math.min(rows.length - shown, SHOWN)} more`;
      more.onclick = () => update(shown + SHOWN);
      if (pager) pager.hidden = !isAsWritten && Boolean(whole);
      const found = `${rows.length.toLocaleString("en")} ${rows.length === 1 ? "row" : "rows"}`;
      if (isAsWritten) say("");
      else if (!whole) say(`${found}, from this page only`);
      else if (rows.length > shown) say(`The first ${shown.toLocaleString("en")} of ${found}`);
      else say(words ? found : "");
    }

    for (const head of table.querySelectorAll("th[data-sort]")) {
      const button = Object.assign(document.createElement("button"), { type: "button" });
      button.append(...head.childNodes);
      head.append(button);
      button.addEventListener("click", () => {
        const { cellIndex: column, dataset: { sort: kind } } = head;
        const best = kind === "higher" ? -1 : 1;
        order = { column, kind, sign: order?.column === column ? -order.sign : best };
        for (const other of head.parentElement.cells) other.ariaSort = null;
        head.ariaSort = order.sign === 1 ? "ascending" : "descending";
        update();
      });
    }
    search.addEventListener("input", () => update());
    if (pager) list.append(more);
    tools.append(status, search);
    if (pager || own.length >= WORTH_SEARCHING) list.prepend(tools);
  }

  for (const table of document.querySelectorAll(".list > .scroll > table")) enliven(table.closest(".list"));

  return { folded };
})();
