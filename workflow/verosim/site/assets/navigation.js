// Whatever a link, a search or the keyboard leads to is in view: unfolded, and clear of the header.
(() => {
  const header = document.getElementById("quarto-header");
  const keepClear = () => document.documentElement.style.setProperty("--header-height", `${header.offsetHeight}px`);
  if (header) new ResizeObserver(keepClear).observe(header);

  const figure = document.querySelector(".main-figure");
  const measureRoom = () => figure?.style.setProperty("--figure-top", `${figure.getBoundingClientRect().top + scrollY}px`);
  for (const event of ["DOMContentLoaded", "load"]) addEventListener(event, measureRoom);

  // Without scripts, and on paper, these sections are open.
  for (const section of document.querySelectorAll("section.folded")) {
    const [heading, ...content] = section.children;
    const [fold, summary] = ["details", "summary"].map((tag) => document.createElement(tag));
    summary.append(heading);
    fold.append(summary, ...content);
    section.replaceChildren(fold);
  }

  // A reload, as by `verosim preview`, keeps what was unfolded, so that the browser can keep the reader's place.
  const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
  const folds = [...document.querySelectorAll("main details")];
  if (isReload) history.state?.unfolded?.forEach((isOpen, place) => folds[place]?.toggleAttribute("open", isOpen));
  addEventListener("toggle", () => history.replaceState({ unfolded: folds.map((fold) => fold.open) }, ""), true);

  function unfoldAround(element) {
    for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  }

  function unfoldTarget(hash) {
    const target = document.getElementById(decodeURIComponent(hash.slice(1)));
    if (!target) return;
    unfoldAround(target.matches("section.folded") ? target.firstElementChild : target);
    // Quarto marks the words that were searched for.
    target.querySelectorAll("mark").forEach(unfoldAround);
    target.scrollIntoView();
  }

  addEventListener("load", () => {
    if (!isReload) unfoldTarget(location.hash);
    // Added this late to run after Quarto's own, which allows for the header a second time.
    addEventListener("hashchange", () => unfoldTarget(location.hash));
  });
  // A second click on a link changes no hash.
  addEventListener("click", ({ target }) => {
    const link = target.closest("a[href]");
    if (link?.href === location.href) unfoldTarget(link.hash);
  });

  let closed = [];
  addEventListener("beforeprint", () => {
    closed = [...document.querySelectorAll("details:not([open])")];
    for (const fold of closed) fold.open = true;
  });
  addEventListener("afterprint", () => {
    for (const fold of closed) fold.open = false;
  });
})();
