// The mathematics of the browser pieces. Plain scripts, not modules, so that a site also works from a folder.
var Probability = (() => {
  /** Stirling's series, after stepping up to where it is exact to a double. */
  function logGamma(x) {
    let steps = 1;
    for (; x < 15; x++) steps *= x;
    const u = 1 / (x * x);
    const series = (1 / 12 - u * (1 / 360 - u * (1 / 1260 - u / 1680))) / x;
    return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + series - Math.log(steps);
  }

  /** x^a (1 - x)^b / B(a', b'), with 0^0 = 1. */
  function powers(x, a, b, logConstant) {
    return Math.exp((a && a * Math.log(x)) + (b && b * Math.log1p(-x)) - logConstant);
  }

  const logBeta = (a, b) => logGamma(a) + logGamma(b) - logGamma(a + b);
  const betaDensity = (x, a, b) => powers(x, a - 1, b - 1, logBeta(a, b));
  const binomial = (k, n, p) => betaDensity(p, k + 1, n - k + 1) / (n + 1);
  const normalDensity = (z) => Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);

  /** A series of positive terms, summed in the tail where it converges quickly. */
  function betaBelow(x, a, b) {
    if (x > (a + 1) / (a + b + 2)) return 1 - betaBelow(1 - x, b, a);
    let sum = 0;
    for (let k = 0, term = 1; term > 1e-16 * sum; k++) {
      sum += term;
      term *= (x * (a + b + k)) / (a + 1 + k);
    }
    return (powers(x, a, b, logBeta(a, b)) * sum) / a;
  }

  /** By bisection, to the precision of a double. */
  function betaQuantile(probability, a, b) {
    let [lower, upper] = [0, 1];
    for (let middle = 0.5; lower < middle && middle < upper; middle = (lower + upper) / 2) {
      if (betaBelow(middle, a, b) < probability) lower = middle;
      else upper = middle;
    }
    return upper;
  }

  function normalBelow(z) {
    if (z > 0) return 1 - normalBelow(-z);
    let fraction = 0;
    if (z < -2) {
      // Laplace's continued fraction keeps the digits of a far tail.
      for (let k = 200; k > 0; k--) fraction = k / (fraction - z);
      return normalDensity(z) / (fraction - z);
    }
    for (let k = 61; k > 0; k -= 2) fraction = (1 + z * z * fraction) / k;
    return 0.5 + z * normalDensity(z) * fraction;
  }

  function normalBetween(lower, upper) {
    return lower > 0 ? normalBetween(-upper, -lower) : normalBelow(upper) - normalBelow(lower);
  }

  return { betaBelow, betaDensity, betaQuantile, binomial, normalBelow, normalBetween, normalDensity };
})();
