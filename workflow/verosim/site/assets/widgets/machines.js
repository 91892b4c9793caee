// Machines that play round after round. It opens on the rounds that the analysis drew.
Widget.start("machines", (form) => {
  const ROUND_MILLISECONDS = 600;
  const [trials, successes] = [Number(form.dataset.trials), Number(form.dataset.successes)];
  const { play, step, redraw } = form.elements;
  const wins = (round) => round.filter(Boolean).length;

  /** The analysis records how many trials a round won. Any order of them is as likely as another. */
  function inAnyOrder(count) {
    return Array.from({ length: trials }, (_, done) => Math.random() * (trials - done) < count && count-- > 0);
  }

  const machines = [...form.querySelectorAll(".machine")].map((element) => ({
    board: element.querySelector(".rounds"),
    p: Number(element.dataset.p),
    rounds: element.dataset.rounds.split(" ").map((count) => inAnyOrder(Number(count))),
  }));
  const repeats = machines[0].rounds.length;
  let played = repeats;
  let timer = null;

  function element(tag, className, children = []) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  function draw() {
    play.textContent = play.dataset[timer ? "pause" : "play"];
    Widget.show(form, { played: `${played} / ${repeats}` });
    machines.forEach(({ board, p, rounds }, index) => {
      const rows = rounds.map((round, number) => {
        const state = number >= played ? "waiting" : wins(round) === successes ? "match" : "";
        return element("div", state, round.map((won) => element("i", won && number < played ? "won" : "")));
      });
      board.replaceChildren(...rows);
      Widget.show(form, {
        [`matches${index + 1}`]: board.querySelectorAll(".match").length,
        [`exact${index + 1}`]: Probability.binomial(successes, trials, p),
      });
    });
  }

  function stop() {
    clearInterval(timer);
    timer = null;
    draw();
    Widget.announce(form);
  }

  function advance() {
    played = (played % repeats) + 1;
    if (played === repeats) stop();
    else draw();
  }

  play.addEventListener("click", () => {
    if (timer) return stop();
    timer = setInterval(advance, ROUND_MILLISECONDS);
    advance();
  });
  step.addEventListener("click", () => {
    stop();
    advance();
  });
  redraw.addEventListener("click", () => {
    for (const machine of machines) {
      machine.rounds = machine.rounds.map((round) => round.map(() => Math.random() < machine.p));
    }
    played = repeats;
    stop();
  });
  return draw;
});
