// Makes tables sortable and searchable. A table that runs over several pages fetches the others
// when it is first used, so that both always cover all of its rows.
"use strict";

(() => {
  const SHOWN = 500;
  const WORTH_SEARCHING = 3;
  const collator = new Intl.Collator("en", { numeric: true });
  const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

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
    let order, loading;

    function load() {
      if (!pager) return own;
      return location.protocol === "file:" ? null : allRows(list, say).catch(() => null);
    }

    async function update() {
      const whole = await (loading ??= load());
      const words = plain(search.value).trim();
      const fits = (row) => [...row.cells].some((cell) => plain(cell.textContent).includes(words));
      const isAsWritten = !words && !order;
      const rows = isAsWritten ? own : (whole ?? own).filter(fits);
      body.replaceChildren(...(order ? sorted(rows, order) : rows).slice(0, SHOWN));
      if (pager) pager.hidden = !isAsWritten && Boolean(whole);
      const found = `${rows.length.toLocaleString("en")} ${rows.length === 1 ? "row" : "rows"}`;
      if (isAsWritten) say("");
      else if (!whole) say(`${found}, from this page only`);
      else if (rows.length > SHOWN) say(`The first ${SHOWN} of ${found}`);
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
    search.addEventListener("input", update);
    tools.append(status, search);
    if (pager || own.length >= WORTH_SEARCHING) list.prepend(tools);
  }

  for (const table of document.querySelectorAll(".list > .scroll > table")) enliven(table.closest(".list"));
})();
