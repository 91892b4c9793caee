// Ranks sections for Quarto's search box, in the place of the Fuse library, which takes a query as one phrase.
// Text is scored by BM25 (Robertson and Zaragoza 2009). A word counts for more in a title, a heading or a definition.
(() => {
  const WEIGHT = { title: 5, section: 3, terms: 2 };
  const SATURATION = 1.2;
  const LENGTH_PENALTY = 0.75;
  // A word that is nowhere is cut back, no further than this, until it is: "corrections" finds "correction".
  const SHORTEST_STEM = 5;
  const PARTIAL_MATCH = 0.6;
  const SECTIONS_PER_PAGE = 4;
  const EXCERPT = { before: 8, length: 32 };
  const WORD = /\p{N}+(?:[.,]\p{N}+)+|[\p{L}\p{N}]+/gu;

  const unescaped = (html) => html.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
  const wordsOf = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(WORD) ?? [];
  const sum = (values) => values.reduce((total, value) => total + value, 0);

  function match(word, stem) {
    if (word === stem) return 1;
    const isPart = stem.length >= SHORTEST_STEM && /\p{L}/u.test(stem) ? word.includes(stem) : word.startsWith(stem);
    return isPart ? PARTIAL_MATCH : 0;
  }
  const count = (words, stem) => sum(words.map((word) => match(word, stem)));
  const holds = (entry, stem) => entry.all.some((word) => match(word, stem));

  function excerpt(html, query, stems) {
    // Quarto cuts and marks a text that holds the whole query.
    if (html.toLowerCase().includes(query.toLowerCase())) return html;
    const parts = html.split(" ");
    const isHit = (part) => stems.some((stem) => count(wordsOf(unescaped(part)), stem));
    const start = Math.max(0, parts.findIndex(isHit) - EXCERPT.before);
    const shown = parts.slice(start, start + EXCERPT.length);
    const marked = shown.map((part) => (isHit(part) ? `<mark class="search-match">${part}</mark>` : part));
    return `${start ? "…" : ""}${marked.join(" ")}${start + shown.length < parts.length ? "…" : ""}`;
  }

  window.Fuse = class {
    entries = [];
    // A heading that many pages share, such as "Methods", says little about any one of them.
    repeats = new Map();

    add(item) {
      const [title, section, terms, text] = [item.title, item.section, item.terms, unescaped(item.text)].map(wordsOf);
      const [page, anchor] = item.href.split("#");
      const all = [...new Set([...title, ...section, ...text])];
      // The home page's title is the whole site's.
      const hasOwnTitle = !anchor && page !== "index.html";
      this.entries.push({ item, page, title: hasOwnTitle ? title : [], section, terms, text, all });
      this.repeats.set(item.section, (this.repeats.get(item.section) ?? 0) + 1);
    }

    stem(word) {
      const isCuttable = word.length > SHORTEST_STEM && /\p{L}$/u.test(word);
      return isCuttable && !this.entries.some((entry) => holds(entry, word)) ? this.stem(word.slice(0, -1)) : word;
    }

    score(entry, stem, usualLength) {
      const hits = count(entry.text, stem);
      const length = 1 - LENGTH_PENALTY + (LENGTH_PENALTY * entry.text.length) / usualLength;
      const named = (field) => WEIGHT[field] * Math.min(1, count(entry[field], stem));
      const heading = named("section") / Math.sqrt(entry.section.length || 1) / this.repeats.get(entry.item.section);
      return (hits * (SATURATION + 1)) / (hits + SATURATION * length) + named("title") + heading + named("terms");
    }

    search(query, { limit }) {
      const usualLength = sum(this.entries.map((entry) => entry.text.length)) / this.entries.length;
      const words = [...new Set(wordsOf(query))].map((word) => {
        const stem = this.stem(word);
        const holders = new Set(this.entries.filter((entry) => holds(entry, stem)));
        return { stem, holders, rarity: Math.log(1 + (this.entries.length + 0.5) / (holders.size + 0.5)) };
      });
      const scored = this.entries.map((entry) => ({
        entry,
        held: words.filter(({ holders }) => holders.has(entry)).length,
        score: sum(words.map(({ stem, rarity }) => rarity * this.score(entry, stem, usualLength))),
      }));
      // Those with all the words, or failing that with the most.
      const most = Math.max(1, ...scored.map(({ held }) => held));
      const ranked = scored.filter(({ held, score }) => held === most && score > 0).sort((a, b) => b.score - a.score);
      const stems = words.map(({ stem }) => stem);
      const placeInPage = (entry, place) => ranked.slice(0, place).filter((other) => other.entry.page === entry.page).length;
      return ranked
        .filter(({ entry }, place) => placeInPage(entry, place) < SECTIONS_PER_PAGE)
        .slice(0, limit)
        .map(({ entry: { item } }) => ({ item: { ...item, text: excerpt(item.text, query, stems) } }));
    }
  };
})();
