// Where files come from: this site, a folder that the reader chose, or a zip file.
// A source has `read(name)`, which gives bytes or null, `has(name)`, and `names` if it can list them.
// One that cannot has `find(name)`, which reads a file that may well not be there.
"use strict";

const Sources = (() => {
  const { NotChecked, need, expect, decode, listed } = Proofs;

  function served(prefix, signal) {
    async function get(name, absent) {
      try {
        const response = await fetch(prefix + name, { cache: "no-cache", signal });
        if (absent.includes(response.status)) return null;
        expect(response.ok, `The server answered ${response.status} for ${name}. Try again later.`);
        const bytes = new Uint8Array(await response.arrayBuffer());
        // Some hosts answer for a missing file with a page of their own.
        const isPage = /^\s*<(!doctype|html)/i.test(new TextDecoder().decode(bytes.subarray(0, 100)));
        return isPage && !name.endsWith(".html") ? null : bytes;
      } catch (error) {
        throw error instanceof TypeError ? new NotChecked(`${name} could not be fetched. Check your connection, and try again.`) : error;
      }
    }
    // A storage bucket answers 403 for a file that is not there.
    const find = (name) => get(name, [403, 404, 410]);
    return { read: (name) => get(name, [404, 410]), find, has: async (name) => Boolean(await find(name)) };
  }

  /** A folder's files in order, as `[name, bytes]`. A server is asked for each number from `first` on. */
  async function* filesIn(source, folder, first) {
    if (source.names) {
      const inside = source.names.filter((name) => name.startsWith(`${folder}/`)).map((name) => name.split("/")[1]);
      for (const name of [...new Set(inside)].filter((name) => !name.startsWith(".")).sort()) {
        yield [`${folder}/${name}`, await source.read(`${folder}/${name}`)];
      }
      return;
    }
    for (let number = first; ; number += 1) {
      const name = `${folder}/${String(number).padStart(6, "0")}.jsonl`;
      const bytes = await source.find(name);
      if (!bytes) return;
      yield [name, bytes];
    }
  }

  /** `{snapshot, site}` for the site that serves this page. */
  function site(signal) {
    expect(location.protocol !== "file:", "A page opened from a file cannot read others. Choose “A folder on this computer”, and then the site’s folder.");
    return { snapshot: served("snapshot/", signal), site: served("", signal) };
  }

  function within(byPath, prefix) {
    const names = [...byPath.keys()].filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length));
    async function read(name) {
      const file = byPath.get(prefix + name);
      if (!file) need(!names.some((other) => other.startsWith(`${name}/`)), `${name} is a folder.`);
      const unreadable = () => expect(false, `${name} could not be read. Choose the folder again.`);
      return file ? new Uint8Array(await file.arrayBuffer().catch(unreadable)) : null;
    }
    return { names, read, has: async (name) => byPath.has(prefix + name) };
  }

  /** `{snapshot, site, path}` for the one snapshot in a folder. `site` is there if a site holds it. */
  function folder(files) {
    expect(files.length, "No folder is chosen, or it is empty. Choose a snapshot’s folder, or “This site”.");
    const byPath = new Map(files.map((file) => [file.webkitRelativePath, file]));
    const top = files[0].webkitRelativePath.replace(/\/.*/s, "/");
    const marks = [...byPath.keys()].map((path) => /^(.*\/)(SHA256SUMS|checkpoint|events\/\d{6}\.jsonl)$/s.exec(path)?.[1]);
    const found = marks.includes(top) ? [top] : [...new Set(marks.filter(Boolean))].sort();
    expect(found.length < 2, `That folder holds ${found.length} snapshots, among them ${listed(found.slice(0, 3))}. Choose one of them.`);
    const [path = top] = found;
    const above = path.replace(/(?<=\/)snapshot\/$/, "");
    const isSite = above !== path && byPath.has(`${above}index.html`);
    return { snapshot: within(byPath, path), site: isSite ? within(byPath, above) : null, path: path.slice(0, -1) };
  }

  async function inflate(packed, length) {
    const bytes = new Uint8Array(length);
    const reader = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate-raw")).getReader();
    let at = 0;
    // `set` throws past the stated length, so a small file cannot unpack without end.
    for (let piece; !(piece = await reader.read()).done; at += piece.value.length) bytes.set(piece.value, at);
    return bytes.subarray(0, at);
  }

  /** The files of a zip archive, as `{name, length, read}`. */
  function zip(bytes, what) {
    const damaged = `${what} is not a sound zip file.`;
    const number = (at, width) => {
      need(at >= 0 && at + width <= bytes.length, damaged);
      return bytes.subarray(at, at + width).reduceRight((sum, byte) => sum * 256 + byte, 0);
    };
    const nameAt = (at, length) => decode(bytes.subarray(at, at + length), `A name in ${what}`);
    let end = bytes.length - 22;
    while (number(end, 4) !== 0x06054b50) end -= 1;
    expect(end < 20 || number(end - 20, 4) !== 0x07064b50, `${what} is too large for this page to open.`);
    need(number(end + 16, 4) + number(end + 12, 4) === end, damaged);
    const members = [];
    for (let at = number(end + 16, 4); at < end; at += 46 + number(at + 28, 2) + number(at + 30, 2) + number(at + 32, 2)) {
      const [method, size, length, header] = [number(at + 10, 2), number(at + 20, 4), number(at + 24, 4), number(at + 42, 4)];
      const name = nameAt(at + 46, number(at + 28, 2));
      // Some programs unpack by the list at the end, and some by each file's own header.
      need(number(at, 4) === 0x02014b50 && name === nameAt(header + 30, number(header + 26, 2)), damaged);
      const start = header + 30 + number(header + 26, 2) + number(header + 28, 2);
      const packed = bytes.subarray(start, start + size);
      const read = async () => (method === 0 ? packed : inflate(packed, length).catch(() => need(false, damaged)));
      if (!name.endsWith("/")) members.push({ name, length, read });
    }
    return members;
  }

  return { site, folder, zip, filesIn };
})();
