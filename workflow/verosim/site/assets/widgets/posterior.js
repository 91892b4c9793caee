// A beta prior, given by its mean and sd, updated with successes in trials.
Widget.start("posterior", (form) => {
  const { successes: successesInput, flat } = form.elements;
  let share = successesInput.valueAsNumber / Widget.values(form).trials;

  flat.addEventListener("click", () => {
    form.elements.mean.value = 0.5;
    Widget.moveTo(form.elements.sd, Number(flat.dataset.sd));
    form.elements.sd.dispatchEvent(new Event("input", { bubbles: true }));
  });

  return (changed) => {
    const trialCount = Widget.values(form).trials;
    successesInput.max = trialCount;
    // More trials keep the same share of successes, so that only the amount of data changes.
    if (changed === "trials") successesInput.value = Math.round(share * trialCount);
    if (changed === "successes") share = successesInput.valueAsNumber / trialCount;
    const { mean, sd, successes, trials, threshold } = Widget.values(form);
    // Rounded, since a shape a hair from 1 would send the flat density to 0 or to infinity at its ends.
    const concentration = Number(((mean * (1 - mean)) / sd ** 2 - 1).toFixed(9));
    Widget.show(form, { widest: Math.sqrt(mean * (1 - mean)) });
    if (Widget.refuse(form, concentration > 0 ? null : "invalid")) return;

    const updated = ([a, b]) => [a + successes, b + trials - successes];
    const prior = [mean * concentration, (1 - mean) * concentration];
    const [a, b] = updated(prior);
    const tail = (1 - Number(form.dataset.level)) / 2;
    const [lower, upper] = [tail, 1 - tail].map((probability) => Probability.betaQuantile(probability, a, b));
    const separator = Widget.decimalMark === "," ? "; " : ", ";
    const named = (shapes) => `Beta(${shapes.map((each) => Widget.number(each, 5)).join(separator)})`;
    Widget.show(form, {
      prior: named(prior),
      posterior: named([a, b]),
      expected: a / (a + b),
      interval: form.dataset.range.replace("{lower}", Widget.number(lower)).replace("{upper}", Widget.number(upper)),
      above: Probability.betaBelow(1 - threshold, b, a),
    });

    // A flat prior scales the likelihood to area 1.
    const [before, likelihood, after] = [prior, updated([1, 1]), [a, b]].map(
      (shapes) => (p) => Probability.betaDensity(p, ...shapes),
    );
    const heights = [before, likelihood, after].flatMap((density) => Widget.evenly(0.01, 0.99).map(density));
    const plot = Widget.plot(form, 0, 1, Math.max(...heights, 1));
    plot.area(threshold, 1, after, "blue");
    plot.curve(before, "grey dashed");
    plot.curve(likelihood, "red dotted");
    plot.curve(after, "blue");
    plot.interval(lower, upper);
  };
});
