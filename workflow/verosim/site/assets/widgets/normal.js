// The area under a normal curve between two limits. An empty limit leaves that side open.
Widget.start("normal", (form) => () => {
  const { mean, sd, ...limits } = Widget.values(form);
  const lower = Number.isNaN(limits.lower) ? -Infinity : limits.lower;
  const upper = Number.isNaN(limits.upper) ? Infinity : limits.upper;
  const mistyped = form.querySelector("input:invalid") !== null;
  if (Widget.refuse(form, mistyped || !(mean + sd > mean && lower <= upper))) return;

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
