// What the browser pieces share: starting up, numbers in the page's language, and a small plot.
var Widget = (() => {
  const HEIGHT = 220;
  const AXIS = HEIGHT - 40;
  const MARGIN = 16;
  // A screen reader hears the results once a slider has come to rest, not at every step on the way.
  const REST_MILLISECONDS = 400;

  function number(value, digits = 4) {
    if (Number.isNaN(value)) return "–";
    const notation = value !== 0 && Math.abs(value) < 1e-4 ? "scientific" : "standard";
    const options = { maximumSignificantDigits: digits, notation, useGrouping: false };
    return (value || 0)
      .toLocaleString(document.documentElement.lang, options)
      .replace(/E-(\d+)/, (_, power) => ` × 10⁻${[...power].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]).join("")}`)
      .replace("-", "−");
  }

  const decimalMark = number(0.5)[1];

  /** `prepare(form)` returns the function that redraws, which is given the name of the input that changed. */
  function start(name, prepare) {
    for (const widget of document.querySelectorAll(`.widget-${name}:has(form[hidden])`)) {
      const form = widget.querySelector("form");
      widget.querySelector(".widget-still").hidden = true;
      form.hidden = false;
      for (const field of form.querySelectorAll("[type=text]")) field.value = field.value.replace(".", decimalMark);
      const redraw = prepare(form);
      const refresh = (event) => {
        redraw(event?.target.name);
        for (const label of form.querySelectorAll("[data-shows]")) {
          const slider = form.elements[label.dataset.shows];
          label.textContent = number(read(slider), Number.isInteger(read(slider)) ? 10 : 4);
          slider.setAttribute("aria-valuetext", label.textContent);
        }
        if (event) announce(form);
      };
      form.addEventListener("input", refresh);
      form.addEventListener("submit", (event) => event.preventDefault());
      window.addEventListener("resize", () => refresh());
      refresh();
    }
  }

  const stops = (slider) => slider.dataset.stops.split(" ").map(Number);

  function read(input) {
    if (input.type === "text") return parse(input.value);
    return input.dataset.stops ? stops(input)[input.value] : input.valueAsNumber;
  }

  /** Move an uneven slider to one of its stops. */
  function moveTo(slider, value) {
    slider.value = stops(slider).indexOf(value);
  }

  function values(form) {
    return Object.fromEntries([...form.querySelectorAll("input")].map((input) => [input.name, read(input)]));
  }

  /** Spanish has both habits: 1.000 is a thousand in some countries, and one in others. */
  const isAmbiguous = (text) => decimalMark === "," && /^[+−-]?[1-9]\d{0,2}\.\d{3}$/.test(text.trim());

  /** A typed number, in any form that the pages print. NaN if it is none. */
  function parse(text) {
    if (isAmbiguous(text)) return NaN;
    let plain = text
      .replace(/×\s*10(?=[⁻⁰¹²³⁴-⁹])/, "e")
      .normalize("NFKC")
      .replace(/\s/g, "")
      .replaceAll("−", "-");
    if (/^[+-]?(∞|inf)$/i.test(plain)) return plain.startsWith("-") ? -Infinity : Infinity;
    const groupMark = decimalMark === "," ? "." : ",";
    const isGrouped = new RegExp(`^[+-]?[1-9]\\d{0,2}([${groupMark}]\\d{3})+([${decimalMark}]\\d*)?$`).test(plain);
    plain = (isGrouped ? plain.replaceAll(groupMark, "") : plain).replace(decimalMark, ".");
    return /^[+-]?[\d.]+(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
  }

  function show(form, results) {
    for (const [name, value] of Object.entries(results)) {
      form.elements[name].value = typeof value === "string" ? value : number(value);
    }
  }

  const announcements = new Map();

  /** Give a screen reader every result with its label. A refusal is an alert of its own. */
  function announce(form) {
    const say = () => {
      const parts = form.querySelector(".problem:not([hidden])") ? [] : form.querySelectorAll("[data-spoken], .readout div");
      const said = [...parts].map((part) =>
        part.matches("[data-spoken]") ? part.textContent : [...part.children].map((each) => each.textContent).join(": "),
      );
      form.closest(".widget").querySelector("[role=status]").textContent = said.join("; ");
    };
    clearTimeout(announcements.get(form));
    announcements.set(form, setTimeout(say, REST_MILLISECONDS));
  }

  /** Show the problem of this cause, if any, and take down the results that no longer follow from the inputs. */
  function refuse(form, cause) {
    for (const problem of form.querySelectorAll(".problem")) problem.hidden = problem.dataset.cause !== cause;
    if (cause) {
      for (const output of form.querySelectorAll(".readout output")) output.value = "–";
      form.querySelector("svg").replaceChildren();
    }
    return Boolean(cause);
  }

  const evenly = (from, to, count = 600) => Array.from({ length: count + 1 }, (_, i) => from + ((to - from) * i) / count);

  /** Clear the form's plot, draw its axis, and return what draws on it. */
  function plot(form, left, right, top, leastStep = 0) {
    const svg = form.querySelector("svg");
    const width = svg.clientWidth;
    const x = (value) => MARGIN + ((value - left) / (right - left)) * (width - 2 * MARGIN);
    const y = (value) => AXIS * (1 - Math.min(value / top, 1.1) * 0.95);
    const add = (tag, attributes, text = "") => {
      const shape = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
      for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
      shape.textContent = text;
    };
    const trace = (from, to, height) => evenly(from, to).map((at) => `${x(at)},${y(height(at))}`);

    svg.replaceChildren();
    svg.setAttribute("height", HEIGHT);
    // A browser that darkens pages by force repaints backgrounds, but neither shapes nor their text.
    add("path", { fill: "#fff", d: `M0,0H${width}V${HEIGHT}H0Z` });
    const rough = Math.max((right - left) / (width / 60), leastStep);
    const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
    const firstTick = Math.ceil(left / step);
    for (let i = 0; i < 30 && (firstTick + i) * step <= right; i++) {
      const at = (firstTick + i) * step;
      add("path", { class: "axis", d: `M${x(at)},${AXIS}v5` });
      add("text", { x: x(at), y: AXIS + 19 }, number(at, 10));
    }
    add("path", { class: "axis", d: `M${MARGIN},${AXIS}H${width - MARGIN}` });
    add("text", { x: width / 2, y: HEIGHT - 4 }, svg.dataset.x);

    return {
      bar(at, height, style) {
        add("rect", { class: style, x: x(at - 0.47), width: x(0.94) - x(0), y: y(height), height: AXIS - y(height) });
      },
      interval: (from, to) => add("path", { class: "interval", d: `M${x(from)},${AXIS}H${x(to)}` }),
      curve: (height, style) => add("polyline", { class: style, points: trace(left, right, height).join(" ") }),
      area(from, to, height, style) {
        [from, to] = [Math.max(from, left), Math.min(to, right)];
        const points = [`${x(from)},${AXIS}`, ...trace(from, to, height), `${x(to)},${AXIS}`].join(" ");
        if (from < to) add("polygon", { class: style, points });
      },
    };
  }

  return { announce, decimalMark, evenly, isAmbiguous, moveTo, number, plot, refuse, show, start, values };
})();
