// A beta prior, given by its mean and sd, updated with successes in trials.
Widget.start("posterior", (form) => {
  const { successes: successesInput, trials: trialsInput } = form.elements;
  let share = successesInput.valueAsNumber / trialsInput.valueAsNumber;

  return (changed) => {
    const trialCount = trialsInput.valueAsNumber;
    successesInput.max = trialCount;
    // More trials keep the same share of successes, so that only the amount of data changes.
    if (changed === "trials") successesInput.value = Math.round(share * trialCount);
    if (changed === "successes") share = successesInput.valueAsNumber / trialCount;
    const { mean, sd, successes, trials, threshold } = Widget.values(form);
    const concentration = (mean * (1 - mean)) / sd ** 2 - 1;
    Widget.show(form, { widest: Math.sqrt(mean * (1 - mean)) });
    if (Widget.refuse(form, concentration < 1e-9)) return;

    const updated = ([a, b]) => [a + successes, b + trials - successes];
    const prior = [mean * concentration, (1 - mean) * concentration];
    const [a, b] = updated(prior);
    const separator = Widget.decimalMark === "," ? "; " : ", ";
    const named = (shapes) => `Beta(${shapes.map((each) => Widget.number(each)).join(separator)})`;
    Widget.show(form, {
      prior: named(prior),
      posterior: named([a, b]),
      expected: a / (a + b),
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
  };
});
