// Says when the open page is out of date, and reloads it once a newer one is there. Never part of a published site.
(() => {
  const MILLISECONDS_BETWEEN_LOOKS = 500;
  const WORDS = {
    en: {
      building: "Rebuilding… This page is out of date, and will reload by itself.",
      failed: "The build failed, so this page is out of date. Mend this and save:",
      stopped: "The preview has stopped, so this page may be out of date.",
      line: "line",
    },
    es: {
      building: "Generando el sitio… Esta página está desactualizada y se recargará sola.",
      failed: "No se pudo generar el sitio, así que esta página está desactualizada. Corrija esto y guarde:",
      stopped: "La vista previa se detuvo, así que esta página puede estar desactualizada.",
      line: "línea",
    },
  };
  const words = WORDS[document.documentElement.lang] ?? WORDS.en;
  const ownEdition = document.currentScript.dataset.edition;

  function element(tag, text, style) {
    const made = Object.assign(document.createElement(tag), { textContent: text });
    made.style.cssText = style;
    return made;
  }

  const banner = element(
    "div",
    "",
    `position: fixed; inset: auto 0 0; z-index: 2000; max-height: 60vh; overflow: auto; padding: 0.7rem 1.2rem;
     border-top: 4px solid; color: #222; font: 1rem/1.4 system-ui, sans-serif`,
  );
  Object.assign(banner, { id: "preview-status", role: "status", hidden: true });
  document.body.append(banner);

  function show({ state, faults }) {
    banner.hidden = state === "current";
    banner.style.background = state === "failed" ? "#fdf3ea" : "#edf5fa";
    banner.style.borderColor = state === "failed" ? "#b84f00" : "#0072b2";
    banner.replaceChildren(element("strong", words[state], ""));
    for (const { message, line, written } of faults) {
      banner.append(element("p", message, "margin: 0.5rem 0 0; white-space: pre-wrap"));
      if (line) banner.append(element("pre", `${words.line} ${line} │ ${written}`, "margin: 0.2rem 1rem; white-space: pre-wrap"));
    }
    // The page's last lines stay within reach.
    document.body.style.paddingBottom = document.documentElement.style.scrollPaddingBottom = `${banner.offsetHeight}px`;
  }

  async function look(last) {
    const status = await fetch("/_preview/status")
      .then((response) => response.json())
      .catch(() => ({ state: "stopped", faults: [] }));
    if (status.edition && status.edition !== ownEdition) return location.reload();
    if (JSON.stringify(status) !== last) show(status);
    setTimeout(look, MILLISECONDS_BETWEEN_LOOKS, JSON.stringify(status));
  }
  look();
})();
