// A binomial against its normal approximation, with a shaded event.
Widget.start("binomial", (form) => {
  const { first: firstInput, last: lastInput } = form.elements;
  const RULE_OF_THUMB = 5;
  // A sum of bars is right to about this much, so a smaller error is none.
  const ROUNDING = 1e-9;
  let anchors;

  return (changed) => {
    const { n, p } = Widget.values(form);
    const [mean, sd] = [n * p, Math.sqrt(n * p * (1 - p))];
    const z = (count) => (count - mean) / sd;
    if (changed === "n" || changed === "p") {
      // The event keeps its distance from the mean, in standard deviations, so that it stays in view.
      [firstInput, lastInput].forEach((input, side) => {
        input.max = n;
        input.value = Math.round(mean + anchors[side] * (sd || 1));
      });
    } else if (changed || !anchors) {
      if (firstInput.valueAsNumber > lastInput.valueAsNumber) {
        firstInput.value = lastInput.value = form.elements[changed ?? "last"].value;
      }
      anchors = [firstInput, lastInput].map((input) => (input.valueAsNumber - mean) / (sd || 1));
    }
    const { first, last } = Widget.values(form);

    const masses = Array.from({ length: n + 1 }, (_, count) => Probability.binomial(count, n, p));
    // Where the area of the counts up to this one ends. The bars for 0 and n take the curve's whole tails.
    const edge = (count) => (count < 0 ? -Infinity : count >= n ? Infinity : count + 0.5);
    let below = 0;
    const errors = masses.map((mass, count) => (below += mass) - Probability.normalBelow(z(edge(count))));
    const exact = masses.slice(first, last + 1).reduce((sum, mass) => sum + mass);
    const corrected = Probability.normalBetween(z(edge(first - 1)), z(edge(last)));
    const error = (size) => Widget.number(size > ROUNDING ? size : 0, 2);
    const ruleHolds = Math.min(mean, n - mean) > RULE_OF_THUMB + ROUNDING;
    Widget.show(form, {
      exact,
      corrected,
      gap: error(Math.abs(exact - corrected)),
      mean,
      failures: n - mean,
      rule: form.dataset[ruleHolds ? "yes" : "no"],
      // An event's error is the difference of the errors at its two edges.
      error: error(Math.max(0, ...errors) - Math.min(0, ...errors)),
    });

    const [left, right] = [Math.max(Math.floor(mean - 4 * sd) - 1, 0), Math.min(Math.ceil(mean + 4 * sd) + 1, n)];
    const bell = (count) => Probability.normalDensity(z(count)) / sd;
    const plot = Widget.plot(form, left - 0.9, right + 0.9, Math.max(...masses, sd && Math.min(bell(mean), 1)), 1);
    for (let count = left; count <= right; count++) {
      plot.bar(count, masses[count], first <= count && count <= last ? "sky" : "pale");
    }
    if (sd) {
      plot.area(edge(first - 1), edge(last), bell, "red");
      plot.curve(bell, "red");
    }
  };
});
