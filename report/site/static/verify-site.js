// Compares a site's boards and downloads with a snapshot that has passed its checks.
"use strict";

const Sites = (() => {
  const { need, expect, attempt, count, listed, decode, parseObject, hexHash, parseCheckpoint, checkSignature } = Proofs;
  // The format lets two computations of a figure differ by this much.
  const TOLERANCE = 1e-9;
  const SHORTEST_CUT = 30;
  const MISSING = "–";
  const ESCAPES = { n: "\n", r: "\r", t: "\t" };

  // Cells

  /** Pages and tables spell out control characters. Which those are depends on Python's version. */
  const plain = (text) =>
    text
      .replace(/\\(?:[nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})/g, (escape) => ESCAPES[escape[1]] ?? String.fromCodePoint(parseInt(escape.slice(2), 16)))
      .replace(/\s+/g, " ")
      .trim();

  /** Whether a page shows a text, whole or cut short. */
  function showsText(shown, text) {
    const isCut = shown.endsWith("…") && shown.length > SHORTEST_CUT;
    return plain(shown) === plain(text) || (isCut && plain(text).startsWith(plain(shown.replace(/(\\\w*)?…$/, ""))));
  }

  function showsFigure(shown, value, decimals) {
    if (value === null || value === undefined) return shown === MISSING;
    const parts = /^[+−-]?\d[\d,]*(?:\.(\d+))?$/.exec(shown);
    const number = Number(shown.replace("−", "-").replaceAll(",", ""));
    return parts && (parts[1] ?? "").length === decimals && Math.abs(number - value) <= 0.5 / 10 ** decimals + TOLERANCE;
  }

  /** A figure in any unit is shown to four digits, or below a billion to all those before the point. */
  function showsAmount(shown, value) {
    if (value === null || value === undefined) return shown === MISSING;
    if (!/^\d[\d,]*(\.\d+)?(e[+-]\d+)?$/.test(shown)) return false;
    const fourth = 10 ** (Math.floor(Math.log10(value)) - 3);
    const last = value < 1e9 ? Math.min(fourth, 1) : fourth;
    return Math.abs(Number(shown.replaceAll(",", "")) - value) <= last / 2 + value * 1e-12;
  }

  /** A cell without the notes beside its value, such as an interval. */
  function valueIn(cell) {
    const copy = cell.cloneNode(true);
    for (const unseen of copy.querySelectorAll("[hidden]")) unseen.remove();
    for (const note of copy.querySelectorAll("small, .tag")) note.remove();
    return copy.textContent.trim();
  }

  // Boards. A column is `{label, shows(cell's text, row of scores.json)}`.

  const figures = (label, decimals, of) => ({ label, shows: (shown, row) => showsFigure(shown, of(row), decimals) });
  const amounts = (label, name) => ({ label, shows: (shown, row) => showsAmount(shown, row[name]) });
  const words = (label, of) => ({ label, shows: (shown, row) => showsText(shown, of(row)) });

  /** Whether the log's name for an id, or its lack of one, `fits`. A name that is not published is only noted. */
  function isNameOf({ log, unnamed }, id, fits) {
    const hash = log.nameHashes.get(id);
    return fits(log.names.get(hash)) || (hash && !log.names.has(hash) && unnamed.add(id));
  }

  const names = (label, job, crowd) => ({
    label,
    shows: (shown, row) => (row === crowd ? shown === "The crowd" : isNameOf(job, row.forecaster, (name) => showsText(shown, name ?? row.forecaster))),
  });

  function accuracyColumns(board, job) {
    const { figures: all, standard } = job.known;
    expect(Object.hasOwn(all, board.rank_by), `This page does not know the figure “${board.rank_by}”.`);
    const [first, ...rest] = [...new Set([board.rank_by, ...standard])].map((name) =>
      figures(all[name].title, all[name].decimals, (row) => row.more[name] ?? row[name]),
    );
    const rank = figures("#", 0, (row) => row.rank);
    return [rank, names("Forecaster", job, board.crowd), first, figures("Questions", 0, (row) => row.questions), ...rest];
  }

  function reasoningColumns(board, job, heads) {
    const hasCategories = heads.some((head) => head.querySelector("small")?.textContent === "category");
    return [
      figures("#", 0, (row) => row.rank),
      names("Contestant", job),
      ...["overall", ...job.known.axes].map((name) => figures(name[0].toUpperCase() + name.slice(1), 1, (row) => row[name])),
      ...(hasCategories ? board.categories : []).map((name) => figures(name, 1, (row) => row.categories[name])),
      words("Family", (row) => row.family ?? MISSING),
      words("Entered", (row) => [...new Set([row.entered.slice(0, 10), row.last_entered.slice(0, 10)])].join(" to ")),
    ];
  }

  function numbersColumns(table, job) {
    const ratio = (shown, { relative_wis: value }) => (value >= 1e6 ? showsAmount(shown, value) : showsFigure(shown, value, 3));
    const covered = [50, 80, 90, 95].filter((percent) => table.leaderboard.some((row) => row[`coverage_${percent}`] !== null));
    return [
      figures("#", 0, (row) => row.rank),
      names("Forecaster", job, table.crowd),
      { label: "Relative WIS", shows: ratio },
      amounts("WIS", "wis"),
      figures("Questions", 0, (row) => row.questions),
      amounts("Spread", "dispersion"),
      amounts("Too high", "overprediction"),
      amounts("Too low", "underprediction"),
      amounts("Median error", "median_error"),
      ...covered.map((percent) => figures(`In ${percent}%`, 2, (row) => row[`coverage_${percent}`])),
    ];
  }

  /** Table → its name. Of two that are spelt alike, one with a category keeps it, and the other gets a number. */
  function tableNames(tables) {
    const [names, taken] = [new Map(), new Set()];
    for (const table of [...tables].sort((a, b) => !a.category - !b.category)) {
      const { category, type, unit, scale } = table;
      const parts = [category, unit ?? (type === "date" && "days"), scale === "log" && "log scale"];
      const bare = parts.filter(Boolean).join(", ") || "numbers";
      let name = bare;
      for (let number = 2; taken.has(name); number++) name = `${bare} (${number})`;
      names.set(table, name);
      taken.add(name);
    }
    return names;
  }

  async function pageOf(site, name) {
    const bytes = await site.read(name);
    expect(bytes, `${name} is missing, so it could not be compared.`);
    return new DOMParser().parseFromString(decode(bytes, name), "text/html");
  }

  /** Compares a board with its rows in scores.json, over all its pages. */
  async function compareBoard(job, name, id, board, columnsOf) {
    const rows = board?.leaderboard ?? [];
    let done = 0;
    for (let next = name; next; ) {
      name = next;
      job.progress(`Comparing ${name}…`);
      const lists = (await pageOf(job.site, name)).querySelectorAll(`[id="${id}"]`);
      if (!rows.length) return need(!lists.length, `${name} has a board, and scores.json has none.`);
      const [head, ...shown] = lists[0]?.querySelectorAll("tr") ?? [];
      need(lists.length === 1 && shown.length, `${name} does not show the board that scores.json has.`);
      const heads = [...head.cells];
      let at = -1;
      const columns = columnsOf(board, job, heads).map((column) => {
        at = heads.findIndex((cell, place) => place > at && showsText(valueIn(cell), column.label));
        need(at >= 0, `The board in ${name} lacks the column “${column.label}”.`);
        return { ...column, at };
      });
      const before = done;
      for (const line of shown) {
        const row = line.matches(".crowd") ? board.crowd : rows[done++];
        need(row && line.cells.length === heads.length, `The board in ${name} has a row that scores.json lacks.`);
        for (const { label, shows, at } of columns) {
          const value = valueIn(line.cells[at]);
          need(shows(value, row), `${name} has “${value}” under “${label}” in the row of ${row.forecaster}, which is not what was sealed.`);
        }
      }
      next = done > before && /^[\w.-]+\.html$/.exec(lists[0].querySelector("a[rel=next]")?.getAttribute("href"))?.[0];
    }
    need(done === rows.length, `The board in ${name} stops after ${count(done, "row")}, and scores.json has ${rows.length}.`);
  }

  /** Compares each table of the numbers board under its own name, and looks for one too many. */
  async function compareNumbers(job, tables) {
    const { tablesPerPage } = job.known;
    const fileOf = (at) => (at < tablesPerPage ? "index.html" : `numbers-${Math.floor(at / tablesPerPage) + 1}.html`);
    for (let first = 0; first < Math.max(tables.length, 1); first += tablesPerPage) {
      const name = fileOf(first);
      const own = tables.slice(first, first + tablesPerPage);
      const shown = (await pageOf(job.site, name)).querySelectorAll(".number-table");
      need(shown.length === own.length, `${name} has ${count(shown.length, "table")} of numbers, and should have ${own.length}.`);
      for (const [at, table] of own.entries()) {
        const [id, heading] = [`numbers-${first + at + 1}`, shown[at].querySelector("h3")];
        const isNamed = heading && showsText(valueIn(heading), job.tableNames.get(table));
        need(isNamed && (!table.leaderboard.length || shown[at].querySelector(`[id="${id}"]`)), `${name} does not show the table “${job.tableNames.get(table)}” under its name.`);
        await compareBoard(job, name, id, table, numbersColumns);
      }
    }
  }

  async function compareBoards(job) {
    const { accuracy, numbers, reasoning } = job.scores;
    const front = await pageOf(job.site, "index.html");
    need(front.body.textContent.includes(job.log.hash), `The front page is not of this snapshot’s seal, “${job.log.last.name}”.`);
    await compareBoard(job, "index.html", "board", accuracy, accuracyColumns);
    for (const name of reasoning ? ["index.html", "reasoning.html"] : ["index.html"]) {
      await compareBoard(job, name, "reasoning", reasoning, reasoningColumns);
    }
    if (reasoning?.leaderboard.length) job.skipped.push("the reasoning board’s dates of answering and the notes beside its names, and any tokens and cost");
    if (reasoning?.round) job.skipped.push("the names of rounds, the calls round by round, and any earlier round’s board, which the seal does not hold");
    if (front.querySelector(".flagged")) job.skipped.push("the flags for training cutoffs");
    const inTables = (numbers?.tables ?? []).flatMap((table) => table.leaderboard);
    await compareNumbers(job, inTables.length ? numbers.tables : []);
    if (inTables.length) job.skipped.push("the numbers board’s bars, and the notes beside its names");
    const boards = Object.entries({ accuracy, numbers: { leaderboard: inTables }, reasoning }).filter(([, board]) => board?.leaderboard.length);
    if (!boards.length) return "The front page names this seal, which has no board yet.";
    const compared = job.unnamed.size ? "The ranks and scores, but not all the names," : "The ranks, names and scores";
    return `${compared} are the sealed ones: ${listed(boards.map(([kind, board]) => `${count(board.leaderboard.length, "row")} on ${kind}`))}.`;
  }

  // Downloads

  function parseCsv(text, name) {
    const cell = /(?:"([^"]*(?:""[^"]*)*)"|([^",\r\n]*))(,|\r?\n|$)/y;
    const rows = [[]];
    while (cell.lastIndex < text.length || rows.at(-1).length) {
      const parts = cell.exec(text);
      need(parts, `${name} is not CSV.`);
      rows.at(-1).push(parts[1]?.replaceAll('""', '"') ?? parts[2]);
      if (parts[3] !== ",") rows.push([]);
    }
    return rows.slice(0, -1);
  }

  function holds(cell, value) {
    if (typeof value === "number") return /^-?\d/.test(cell) && Math.abs(Number(cell) - value) <= TOLERANCE;
    // An apostrophe keeps a spreadsheet from running a cell.
    const bare = (text) => plain(text.replace(/^'+/, ""));
    return bare(cell) === bare(typeof value === "string" ? value : value === null ? "" : JSON.stringify(value));
  }

  const isCrowd = (row) => row.forecaster === "(crowd)";

  /** The file must have the sealed rows, in order. It may leave out those that `isSpare` allows. */
  function compareCsv(job, name, bytes, sealedRows, isSpare) {
    const [head = [], ...rows] = parseCsv(decode(bytes, name), name);
    const columns = head.map(plain);
    const others = new Set(columns);
    const [idAt, nameAt] = ["forecaster", "name"].map((column) => columns.indexOf(column));
    need(nameAt === columns.lastIndexOf("name"), `${name} does not have one column “name”.`);
    others.delete("name");
    const absent = [];
    let at = 0;
    for (const cells of rows) {
      while (at < sealedRows.length && isSpare(sealedRows[at]) && !holds(cells[idAt] ?? "", sealedRows[at].forecaster)) absent.push(sealedRows[at++]);
      const sealed = sealedRows[at++];
      need(sealed && cells.length === columns.length, `${name} has a row that scores.json lacks.`);
      for (const [field, value] of Object.entries(sealed)) {
        const column = columns.indexOf(plain(field));
        need(column >= 0 && column === columns.lastIndexOf(plain(field)), `${name} does not have one column “${field}”.`);
        need(holds(cells[column], value), `${name} has “${cells[column]}” under “${field}” in the row of ${sealed.forecaster}, which is not what was sealed.`);
        others.delete(plain(field));
      }
      const isNamed = nameAt < 0 || isNameOf(job, sealed.forecaster, (known) => holds(cells[nameAt], known ?? null));
      need(isNamed, `${name} has “${cells[nameAt]}” under “name” in the row of ${sealed.forecaster}, which is not what was sealed.`);
    }
    absent.push(...sealedRows.slice(at).filter(isCrowd));
    const lost = sealedRows.slice(at).find((row) => !isSpare(row));
    need(!lost, `${name} leaves out the row of ${lost?.forecaster}, which scores.json has.`);
    if (absent.some(isCrowd)) job.skipped.push(`the crowd, which ${name} leaves out`);
    if (others.size) job.skipped.push(`the column${others.size > 1 ? "s" : ""} ${listed([...others])} in ${name}`);
  }

  async function compareZip({ log, known, skipped }, name, bytes) {
    const members = new Map();
    for (const member of Sources.zip(bytes, name)) {
      const inner = member.name.replace(/^snapshot\//, "");
      const belongs = inner !== member.name && (log.files.has(inner) || known.files.includes(inner) || /^texts\/\d{6}\.jsonl$/.test(inner));
      need(belongs && !members.has(inner), `${name} holds ${member.name}, which is no part of this snapshot or is there twice.`);
      members.set(inner, member);
    }
    for (const [inner, { hash, length }] of log.files) {
      const member = members.get(inner);
      need(member?.length === length && (await hexHash(await member.read())) === hash, `${name} does not hold this snapshot’s ${inner}.`);
    }
    // Two honest copies may differ in their cosignatures, and in which texts they publish.
    const rest = await attempt(name, async () => {
      need(members.has("checkpoint"), "The checkpoint is missing.");
      const checkpoint = parseCheckpoint(await members.get("checkpoint").read());
      await Snapshots.checkRoot(log, checkpoint);
      await checkSignature(checkpoint, log.keys.at(-1));
      await Snapshots.checkTexts(log, { names: [...members.keys()], read: (inner) => members.get(inner)?.read() });
    });
    need(rest.state === "good", `In ${name}: ${rest.detail}`);
    skipped.push(`the README and any timestamps in ${name}`);
  }

  /** For each download that this seal has, how to compare it. */
  function downloadsOf(job) {
    const { accuracy, numbers, reasoning } = job.scores;
    // An earlier release wrote no row for the crowd.
    const table = (rows, isSpare = isCrowd) => (name, bytes) => compareCsv(job, name, bytes, rows, isSpare);
    const withCrowd = ({ leaderboard, crowd }) => (crowd && leaderboard.length ? [...leaderboard, crowd] : leaderboard);
    const groups = new Map(accuracy.groups.flatMap((ids, at) => ids.map((id) => [id, at + 1])));
    const scored = withCrowd(accuracy).map(({ more, ...row }) => ({
      ...row, ...more, ...(groups.size && { group: groups.get(row.forecaster) ?? null }),
    }));
    const counted = (numbers?.tables ?? []).flatMap((each) => {
      const { category, type, unit, scale } = each;
      return withCrowd(each).map((row) => ({ table: job.tableNames.get(each), category, type, unit, scale, ...row }));
    });
    const judged = (reasoning?.leaderboard ?? []).map(({ categories, ...row }) => ({
      ...row, ...Object.fromEntries(Object.entries(categories).map(([name, score]) => [`category(${name})`, score])),
    }));

    // It keeps the board's order, but has no row for one who has nothing to estimate.
    const estimated = scored.map((row) => ({ rank: row.rank, forecaster: row.forecaster, value: row[accuracy.rank_by] }));

    return {
      "snapshot.zip": (name, bytes) => compareZip(job, name, bytes),
      ...(scored.length && { "accuracy.csv": table(scored) }),
      ...(estimated.some((row) => row.value !== null) && { "intervals.csv": table(estimated, (row) => row.rank === null) }),
      ...(counted.length && { "numbers.csv": table(counted) }),
      ...(judged.length && { "reasoning.csv": table(judged) }),
    };
  }

  async function compareDownloads(job) {
    const compared = [];
    for (const [name, compare] of Object.entries(downloadsOf(job))) {
      job.progress(`Comparing ${name}…`);
      const bytes = await job.site.read(`downloads/${name}`);
      if (bytes) {
        await compare(name, bytes);
        compared.push(name);
      } else {
        job.skipped.push(`${name}, which is missing`);
      }
    }
    expect(compared.length, "The site’s downloads are missing, so they could not be compared.");
    return `${listed(compared)} ${compared.length > 1 ? "agree" : "agrees"} with the snapshot.`;
  }

  /** Gives `{checks, skipped}`. `skipped` names what the boards and downloads have beyond the seal. */
  async function compare(site, log, { known, progress }) {
    const scores = parseObject(decode(log.scores, "scores.json"), "scores.json");
    expect(scores.format === 1, `scores.json has format ${scores.format}, which this page does not know.`);
    const job = { site, log, known, progress, scores, skipped: [], unnamed: new Set(), tableNames: tableNames(scores.numbers?.tables ?? []) };
    const checks = [await attempt("boards", () => compareBoards(job)), await attempt("downloads", () => compareDownloads(job))];
    if (job.unnamed.size) job.skipped.push(`${count(job.unnamed.size, "name")} that the snapshot does not publish`);
    return { checks, skipped: job.skipped };
  }

  return { compare };
})();
