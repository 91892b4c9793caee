// The area under a normal curve between two limits. An empty limit leaves that side open.
Widget.start("normal", (form) => () => {
  const { mean, sd, ...limits } = Widget.values(form);
  const lower = form.elements.lower.value.trim() ? limits.lower : -Infinity;
  const upper = form.elements.upper.value.trim() ? limits.upper : Infinity;
  const isAmbiguous = [...form.querySelectorAll("input")].some((input) => Widget.isAmbiguous(input.value));
  const isValid = Number.isFinite(mean + sd) && mean + sd > mean && lower <= upper;
  if (Widget.refuse(form, isAmbiguous ? "ambiguous" : isValid ? null : "invalid")) return;

  const z = (x) => (x - mean) / sd;
  Widget.show(form, {
    inside: Probability.normalBetween(z(lower), z(upper)),
    outside: Probability.normalBelow(z(lower)) + Probability.normalBelow(-z(upper)),
    z_lower: z(lower),
    z_upper: z(upper),
  });
  const bell = (x) => Probability.normalDensity(z(x));
  const plot = Widget.plot(form, mean - 4 * sd, mean + 4 * sd, bell(mean));
  plot.area(lower, upper, bell, "blue");
  plot.curve(bell, "blue");
});
