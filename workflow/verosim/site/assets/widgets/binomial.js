// A binomial against its normal approximation, with a shaded event.
Widget.start("binomial", (form) => {
  const { first: firstInput, last: lastInput } = form.elements;
  const RULE_OF_THUMB = 5;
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
    let [below, error] = [0, 0];
    masses.forEach((mass, count) => {
      below += mass;
      error = Math.max(error, Math.abs(below - Probability.normalBelow(z(count + 0.5))));
    });
    const ruleHolds = Math.min(mean, n - mean) > RULE_OF_THUMB + 1e-9;
    Widget.show(form, {
      exact: masses.slice(first, last + 1).reduce((sum, mass) => sum + mass),
      corrected: Probability.normalBetween(z(first - 0.5), z(last + 0.5)),
      mean,
      failures: n - mean,
      rule: form.dataset[ruleHolds ? "yes" : "no"],
      error: Widget.number(sd ? error : 0, 2),
    });

    const [left, right] = [Math.max(Math.floor(mean - 4 * sd) - 1, 0), Math.min(Math.ceil(mean + 4 * sd) + 1, n)];
    const bell = (count) => Probability.normalDensity(z(count)) / sd;
    const plot = Widget.plot(form, left - 0.9, right + 0.9, Math.max(...masses, sd && Math.min(bell(mean), 1)), 1);
    for (let count = left; count <= right; count++) {
      plot.bar(count, masses[count], first <= count && count <= last ? "sky" : "pale");
    }
    if (sd) {
      plot.area(first - 0.5, last + 0.5, bell, "red");
      plot.curve(bell, "red");
    }
  };
});
