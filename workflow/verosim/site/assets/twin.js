// The link to the other language leads to the section that is being read.
(() => {
  // Sections count as begun once their heading is in the top third of the window.
  const READING_LINE = 1 / 3;

  function currentAnchor(twins) {
    const anchors = Object.keys(twins).filter((id) => document.getElementById(id));
    const top = (id) => document.getElementById(id).getBoundingClientRect().top;
    const asked = decodeURIComponent(location.hash.slice(1));
    if (anchors.includes(asked) && top(asked) > -1 && top(asked) < innerHeight) return asked;
    return scrollY > 0 ? anchors.findLast((id) => top(id) < innerHeight * READING_LINE) : undefined;
  }

  function follow() {
    for (const link of document.querySelectorAll("a[data-twin-sections]")) {
      const twins = JSON.parse(link.dataset.twinSections);
      const anchor = currentAnchor(twins);
      link.href = link.href.split("#")[0] + (anchor ? `#${encodeURIComponent(twins[anchor])}` : "");
    }
  }

  for (const event of ["load", "hashchange", "pointerdown", "focusin", "click"]) addEventListener(event, follow, true);
})();
