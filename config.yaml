# The bundled study: field analyses first, then the numbers behind the lessons in reports/.
# Change a number and run `make`: only what depends on it is rebuilt. Every key is in docs/config.md.
title: {en: Likelihood in the field and the classroom, es: La verosimilitud en el campo y en el aula}
languages: [en, es]
mirrors: [../shared/data]  # searched before the network

datasets:
  # These three have no licence, so they are downloaded. `optional` lets the rest build without them.
  quintral:
    url: https://raw.githubusercontent.com/jmmorales/cursoMyD/dfe3fef7a97d12ae2b112fb9c575732e425a530b/Data/quintral.txt
    sha256: fa10740b65215d59c04efc0070240e7f47f451b9633d567a77cc68f23256d2e2
    optional: true
    credit:
      en: Collected by Mariano Rodríguez-Cabal; published with Juan Manuel Morales's course Modelos y Datos.
      es: Datos de Mariano Rodríguez-Cabal, publicados con el curso Modelos y Datos de Juan Manuel Morales.
  elk:
    url: https://raw.githubusercontent.com/Hannarosti/moves/8e97114fc0b3df97e216d368e02a30986d8c216d/data/elk_data.txt
    sha256: 002c1d4c6789b015b26d23abddfa610f16c6c2262fecf2c48d2b08fd1966b16b
    optional: true
    rename: {"Daily_movement_rate(km/day)": km_day}
    credit:
      en: Morales et al. (2004), Ecology; archive E085-072.
      es: Morales y otros (2004), Ecology; archivo E085-072.
  elk_days: {from: elk, steps: [number_rows: {into: day, within: ID}]}  # each elk's days follow each other
  pollen:
    url: https://raw.githubusercontent.com/jmmorales/cursoMyD/dfe3fef7a97d12ae2b112fb9c575732e425a530b/Data/polen_Apis.csv
    sha256: 014a6eb89846740793c88711b46e0a04878fd7ef677c908ab43e64eef56c966b
    optional: true
    credit:
      en: Collected by Natacha Chacoff; published with Juan Manuel Morales's course Modelos y Datos.
      es: Datos de Natacha Chacoff, publicados con el curso Modelos y Datos de Juan Manuel Morales.
  strikes:
    statsmodels: strikes
    credit:
      en: US Bureau of Labor Statistics, as used by Kennan (1985), Journal of Econometrics 28, 5–28. Public domain.
      es: Oficina de Estadísticas Laborales de EE. UU., según Kennan (1985), Journal of Econometrics 28, 5–28. Dominio público.
  heart:
    statsmodels: heart
    credit: Miller (1976), Biometrika 63, 449–464.
  nile:
    statsmodels: nile
    credit:
      en: As analysed by Cobb (1978), Biometrika 65, 243–251. Public domain.
      es: Según el análisis de Cobb (1978), Biometrika 65, 243–251. Dominio público.
  engel:
    statsmodels: engel
    credit:
      en: Engel's survey of Belgian households, as used by Koenker and Bassett (1982), Econometrica 50, 43–61. Public domain.
      es: Encuesta de Engel a hogares belgas, según Koenker y Bassett (1982), Econometrica 50, 43–61. Dominio público.
  beetles:
    columns:
      log_dose: [1.6907, 1.7242, 1.7552, 1.7842, 1.8113, 1.8369, 1.8610, 1.8839]
      exposed: [59, 60, 62, 56, 63, 59, 62, 60]
      killed: [6, 13, 18, 28, 52, 53, 61, 60]
    credit: Bliss (1935), Annals of Applied Biology 22, 134–167.

  # Made up for the lessons.
  plays: {columns: {outcome: [F, F, F, F, F, F, F, F, E, F]}}
  more_plays: {columns: {plays: [10, 100, 1000], wins: [1, 10, 100]}}
  bits:
    columns:
      x1: [0, 0, 0, 0, 1, 1, 1, 1]
      x2: [0, 0, 1, 1, 0, 0, 1, 1]
      x3: [0, 1, 0, 1, 0, 1, 0, 1]
      win: [0, 0, 0, 0, 0, 0, 0, 1]
  seedlings: {columns: {count: [1, 0, 2, 1, 0, 0, 1, 1, 2, 2]}}
  launches:
    path: data/launches.csv
    publish: true
    credit:
      en: Simulated by data/simulate_launches.py. No real product is behind these rows.
      es: Datos simulados con data/simulate_launches.py. No corresponden a ningún producto real.

analyses:
  # ---- Field analyses ----
  removal:
    kind: fit
    title:
      en: Does fragmentation reduce fruit removal?
      es: ¿La fragmentación reduce la remoción de frutos?
    description:
      en: >-
        The monito del monte, a marsupial, spreads the seeds of the quintral mistletoe. Each row counts one plant's
        fruits and how many were removed, in continuous or fragmented forest at three sites.
      es: >-
        El monito del monte, un marsupial, dispersa las semillas del quintral. Cada fila indica cuántos frutos tenía
        una planta y cuántos fueron removidos, en bosque continuo o fragmentado de tres sitios.
    caveat:
      en: >-
        Forest type varies between six patches in three pairs, not between 70 plants, so the finding counts patches.
        The model that ranks first treats the plants as independent, and says only how these six patches differ. The
        patches were not drawn at random from all forests. The evidence is thin: allowing for the pairs as well widens
        the interval.
      es: >-
        El tipo de bosque varía entre seis parches dispuestos en tres pares, no entre 70 plantas, y por eso la
        conclusión cuenta parches. El modelo que ocupa el primer puesto trata las plantas como independientes, y solo
        dice cómo difieren estos seis parches. Los parches no se eligieron al azar entre todos los bosques. La
        evidencia es escasa: si se tienen en cuenta también los pares, el intervalo se ensancha.
    data: quintral
    response: Removidos
    trials: Frutos
    models:
      pooled: {family: binomial}
      forest: {family: binomial, p: ~ bosque}
      spread: {family: betabinomial}
      spread_forest: {family: betabinomial, p: ~ bosque}
      spread_full: {family: betabinomial, p: ~ bosque * sitio}
      patches: {family: betabinomial, p: "~ bosque + (1 | sitio:bosque)"}
    finding_from: patches  # the design calls for it, whichever model ranks first
    labels: &quintral_labels
      Removidos: {en: fruits removed, es: frutos removidos}
      Frutos: {en: fruits, es: frutos}
      bosque: {en: forest, es: bosque}
      sitio: {en: site, es: sitio}
      c: {en: continuous, es: continuo}
      f: {en: fragmented, es: fragmentado}
      pooled: {en: "binomial, one rate", es: "binomial, tasa única"}
      forest: {en: binomial by forest, es: binomial por bosque}
      spread: {en: "beta-binomial, one rate", es: "beta-binomial, tasa única"}
      spread_forest: {en: beta-binomial by forest, es: beta-binomial por bosque}
      spread_full: {en: beta-binomial by forest and site, es: beta-binomial por bosque y sitio}
      "sitio:bosque": {en: patch, es: parche}
      patches: {en: beta-binomial with patches, es: beta-binomial con parches}
      open: {en: open, es: abierta}
      sceptical: {en: sceptical, es: escéptica}

  removal_by_forest:
    kind: posterior
    title:
      en: Fruit removal in each type of forest, as a posterior
      es: La distribución posterior de la remoción en cada tipo de bosque
    description:
      en: >-
        Plants differ more than a binomial allows, and those of one patch resemble each other. This model allows for
        both, so the two types of forest are compared by their six patches. One prior is open to a large effect, and
        the other is sceptical of any.
      es: >-
        Las plantas difieren más de lo que admite una binomial, y las de un mismo parche se parecen entre sí. Este modelo
        tiene en cuenta ambas cosas, de modo que los dos tipos de bosque se comparan a través de sus seis parches. Una
        previa admite un efecto grande y la otra duda de que haya alguno.
    caveat:
      en: >-
        Three patches of each type say little about how much patches vary, which is why the interval is wide and the
        prior matters. The conclusion is about forests like these.
      es: >-
        Tres parches de cada tipo dicen poco sobre cuánto varían los parches; por eso el intervalo es ancho y la previa
        importa. La conclusión se refiere a bosques como estos.
    data: quintral
    response: Removidos
    trials: Frutos
    models:
      patches: {family: betabinomial, p: "~ bosque + (1 | sitio:bosque)"}
    priors:  # terms are log-odds: 1.5 multiplies the odds by 4.5
      open:
        "p: Intercept": normal(0, 1.5)
        "p: bosque": normal(0, 1.5)
        "p: sd(Intercept | sitio:bosque)": halfnormal(1)
        rho: beta(1, 1)
      sceptical:
        "p: Intercept": normal(0, 1.5)
        "p: bosque": normal(0, 0.5)
        "p: sd(Intercept | sitio:bosque)": halfnormal(1)
        rho: beta(1, 1)
    labels: *quintral_labels

  more_patches:
    kind: power
    title:
      en: How many patches would settle the quintral question?
      es: ¿Cuántos parches harían falta para zanjar la pregunta del quintral?
    description:
      en: >-
        After six patches, the effect of fragmentation may still be slight or very large. Suppose that it halves the
        odds of removal. Here the study is simulated with more patches like these, half of each type, and each
        simulated study is analysed as the real one was.
      es: >-
        Con seis parches, el efecto de la fragmentación todavía puede ser leve o muy grande. Supongamos que reduce a la
        mitad las odds de remoción. Aquí se simula el estudio con más parches como estos, la mitad de cada tipo, y cada
        estudio simulado se analiza como el real.
    caveat:
      en: Six patches say little about how much patches differ, and the answer depends on that.
      es: Seis parches dicen poco sobre cuánto difieren los parches, y la respuesta depende de eso.
    like: removal
    effect: {odds_ratio: 0.5}
    sizes: {"sitio:bosque": [6, 12, 18]}
    simulations: 200  # a rough answer, which keeps the build short
    labels:
      "sitio:bosque": {en: patches, es: parches}

  steps:
    kind: fit
    title: {en: "How far does an elk move in a day?", es: "¿Cuánto se desplaza un uapití en un día?"}
    description:
      en: Daily distances of four elk tracked by GPS in Ontario.
      es: Distancias diarias de cuatro uapitíes seguidos con GPS en Ontario.
    caveat:
      en: >-
        A long day tends to follow a long day, which the best model allows for but does not explain. The page “When
        does an elk stay, and when does it travel?” takes the days to be of different kinds.
      es: >-
        A un día largo suele seguirle otro, algo que el mejor modelo tiene en cuenta pero no explica. La página
        «¿Cuándo se queda un uapití y cuándo viaja?» supone que hay días de distintos tipos.
    data: elk_days
    response: km_day
    rounded_to: 0.01  # a recorded 0 is less than 0.005 km
    within: ID
    models:
      weibull: {family: weibull}
      gamma: {family: gamma}
      lognormal: {family: lognormal}
      exponential: {family: exponential}
      individual: {family: weibull, scale: ~ ID, shape: ~ ID}
      serial: {family: lognormal, meanlog: "~ ar1(day | ID)"}
    surface: weibull
    labels: &elk_labels
      km_day: {en: daily distance (km), es: distancia diaria (km)}
      ID: {en: elk, es: individuo}
      day: {en: day, es: día}
      serial: {en: lognormal with correlated days, es: lognormal con días correlacionados}
      individual: {en: Weibull by individual, es: Weibull por individuo}

  behaviour:
    kind: states
    title: {en: "When does an elk stay, and when does it travel?", es: "¿Cuándo se queda un uapití y cuándo viaja?"}
    description:
      en: >-
        The same four elk, as the random walks of Morales et al. (2004). An unseen state sets each day's distance and
        its turn, which is 0 straight ahead and ±π straight back.
      es: >-
        Los mismos cuatro uapitíes, como las caminatas aleatorias de Morales y otros (2004). Un estado no observado
        determina la distancia de cada día y su giro, que vale 0 al seguir de frente y ±π al volver atrás.
    data: elk
    within: ID
    responses:
      km_day: {family: weibull, rounded_to: 0.01}
      Turning_angle: {family: wrappedcauchy}
    models:
      single: {states: 1}
      double: {states: 2, switching: independent}
      switch: {states: 2}
      water: {states: 2, switching: ~ dist_water}
      triple: {states: 3}
      triple_water: {states: 3, switching: ~ dist_water}
    coordinates: {x: Easting, y: Northing}
    labels:
      <<: *elk_labels
      Turning_angle: {en: turn (radians), es: giro (radianes)}
      dist_water: {en: distance to water (m), es: distancia al agua (m)}
      Easting: {en: UTM easting (m), es: la coordenada UTM este (m)}
      state 1: {en: encamped, es: acampado}
      state 2: {en: roaming, es: deambulando}
      state 3: {en: travelling, es: de viaje}
      single: {en: one state, es: un estado}
      double: {en: "two states, mixed", es: dos estados mezclados}
      switch: {en: two states, es: dos estados}
      water: {en: two states and water, es: dos estados y agua}
      triple: {en: three states, es: tres estados}
      triple_water: {en: three states and water, es: tres estados y agua}

  pollen:
    kind: fit
    title: {en: "Does pollen level off with more bee visits?", es: "¿Se satura el polen al aumentar las visitas de abejas?"}
    description:
      en: >-
        Pollen grains on grapefruit flowers against honeybee visits. A straight line and a saturating curve are each
        fitted as Poisson counts and, allowing for extra variation, as negative binomial counts. Many unvisited flowers
        have no pollen at all, so the hurdle models give the chance of none a curve of its own.
      es: >-
        Granos de polen en flores de pomelo según las visitas de abejas melíferas. Se ajustan una recta y una curva de
        saturación, cada una con conteos de Poisson y, para admitir más variación, con conteos binomiales negativos.
        Muchas flores sin visitas no tienen polen, y los modelos en dos partes dan a esa probabilidad su propia curva.
    data: pollen
    response: granos
    models:
      line: &line {family: poisson, mean: y0 + slope * visitas, coefficients: {y0: 10, slope: 3}}
      curve: &curve
        family: poisson
        mean: y0 + a * (1 - exp(-b * visitas))
        coefficients: {y0: 10, a: {start: 40, min: 0}, b: {start: 0.2, min: 0}}
      spread_line: {<<: *line, family: negbinomial}
      spread_curve: {<<: *curve, family: negbinomial}
      hurdle_line: {<<: *line, family: hurdlenegbinomial, zero: ~ visitas}
      hurdle_curve: {<<: *curve, family: hurdlenegbinomial, zero: ~ visitas}
    labels:
      granos: {en: pollen grains, es: granos de polen}
      visitas: {en: bee visits, es: visitas de abejas}
      y0: {en: count's mean with no visit, es: media del conteo sin visitas}
      slope: {en: rise of the count's mean per visit, es: aumento de la media del conteo por visita}
      line: {en: Poisson line, es: recta de Poisson}
      curve: {en: Poisson saturating curve, es: curva de saturación de Poisson}
      spread_line: {en: negative binomial line, es: recta binomial negativa}
      spread_curve: {en: negative binomial saturating curve, es: curva de saturación binomial negativa}
      hurdle_line: {en: hurdle line, es: recta en dos partes}
      hurdle_curve: {en: hurdle saturating curve, es: curva de saturación en dos partes}

  strikes:
    kind: fit
    title: {en: "Are strikes shorter when industry booms?", es: "¿Duran menos las huelgas cuando la industria crece?"}
    description:
      en: The length of strikes in US manufacturing, against how far industrial production was above what was expected.
      es: Duración de huelgas en la industria de EE. UU., según cuánto superó la producción industrial a la esperada.
    data: strikes
    response: duration
    rounded_to: 1
    models:
      exponential: {family: exponential}
      weibull: {family: weibull}
      exponential_production: {family: exponential, mean: ~ iprod}
      weibull_production: {family: weibull, scale: ~ iprod}
    labels:
      duration: {en: duration (days), es: duración (días)}
      iprod: {en: unexpected production, es: producción inesperada}
      exponential_production: {en: exponential by production, es: exponencial según la producción}
      weibull_production: {en: Weibull by production, es: Weibull según la producción}

  food:
    kind: fit
    title: {en: Income and spending on food, es: Ingreso y gasto en alimentos}
    description:
      en: A smooth lets the data choose the curve's shape, and a second one lets the spread change along it.
      es: Una curva suave deja que los datos elijan su forma, y otra permite que la dispersión cambie a lo largo de ella.
    data: engel
    response: foodexp
    models:
      line: {family: normal, mean: ~ income}
      curve: {family: normal, mean: ~ s(income), sd: ~ s(income)}
    labels:
      foodexp: {en: food spending (francs), es: gasto en alimentos (francos)}
      income: {en: income (francs), es: ingreso (francos)}
      line: {en: line, es: recta}
      curve: {en: smooth, es: curva suave}

  river:
    kind: fit
    title: {en: A century of the Nile, es: Un siglo del Nilo}
    description:
      en: Wet years and dry years come in runs, so the last few years say something of the next one.
      es: Los años húmedos y los secos vienen en rachas, así que los últimos años dicen algo del siguiente.
    data: nile
    response: volume
    predict: [{year: 1971}]
    quantiles: [0.05]  # a dry year
    models:
      independent: {family: normal}
      series: {family: normal, mean: ~ ar1(year)}
    labels:
      volume: {en: flow (10⁸ m³), es: caudal (10⁸ m³)}
      year: {en: year, es: año}
      independent: {en: independent years, es: años independientes}
      series: {en: series, es: serie}

  transplants:
    kind: fit
    title: {en: Survival after a heart transplant, es: Supervivencia tras un trasplante de corazón}
    description:
      en: For patients still alive when last seen, the recorded time is only a minimum. Such times are censored.
      es: De los pacientes que seguían vivos en el último control solo se conoce un tiempo mínimo. Son datos censurados.
    data: heart
    response: survival
    censored: censors == 0
    models:
      weibull: {family: weibull}
      lognormal: {family: lognormal}
      weibull_age: {family: weibull, scale: ~ age}
      lognormal_age: {family: lognormal, meanlog: ~ age}
    labels:
      survival: {en: survival (days), es: supervivencia (días)}
      age: {en: age (years), es: edad (años)}
      weibull_age: {en: Weibull by age, es: Weibull según la edad}
      lognormal_age: {en: lognormal by age, es: lognormal según la edad}

  beetles:
    kind: fit
    title: {en: "What dose kills half of the beetles?", es: "¿Qué dosis mata a la mitad de los escarabajos?"}
    description:
      en: Flour beetles killed by five hours in carbon disulphide gas. Two shapes of curve each estimate that dose, the LD50.
      es: >-
        Escarabajos de la harina muertos tras cinco horas en sulfuro de carbono gaseoso. Dos formas de curva estiman
        esa dosis, la DL50.
    data: beetles
    response: killed
    trials: exposed
    focus: ld50
    models:
      logistic:
        family: binomial
        p: 1 / (1 + exp(-slope * (log_dose - log10(ld50))))
        coefficients: {ld50: {start: 60, min: 0}, slope: 30}
      skewed:
        family: binomial
        p: 1 - 2 ^ (-exp(slope * (log_dose - log10(ld50))))
        coefficients: {ld50: {start: 60, min: 0}, slope: 20}
    labels:
      killed: {en: beetles killed, es: escarabajos muertos}
      exposed: {en: beetles exposed, es: escarabajos expuestos}
      log_dose: {en: dose (log₁₀ mg/l), es: dosis (log₁₀ mg/l)}
      ld50: {en: LD50 (mg/l), es: DL50 (mg/l)}
      slope: {en: slope, es: pendiente}
      logistic: {en: logistic, es: logística}
      skewed: {en: complementary log-log, es: log-log complementaria}

  # ---- Lesson 1: what a likelihood is. `page: false` leaves an analysis to the lesson that cites it. ----
  slot:
    kind: likelihood
    page: false
    data: plays
    response: outcome
    success: E
    family: bernoulli
    first: [1]
    grid: {p: {from: 0, to: 1, points: 101}}
    ascent: true
    labels: {outcome: {en: outcome, es: resultado}, "0": F, "1": {en: S, es: E}}
  more_plays:
    kind: likelihood
    page: false
    data: more_plays
    response: wins
    trials: plays
    by: [plays]
    family: binomial
    grid: {p: {from: 0, to: 0.5, points: 251}}
    labels: {plays: {en: plays, es: jugadas}}
  bernoulli: {kind: distribution, page: false, family: bernoulli, values: [{p: 0.1}, {p: 0.3}, {p: 0.6}, {p: 0.9}]}
  machines:
    kind: simulation
    title: {en: "Which machine made these plays?", es: "¿De qué máquina salieron estas jugadas?"}
    description: {en: The slot machines of lesson 1., es: Las tragamonedas de la lección 1.}
    data: plays
    response: outcome
    success: E
    p: [0.3, 0.6, 0.9, 0.1]
    repeats: 10
  bits:
    kind: fit
    page: false
    data: bits
    response: win
    checks: false
    models:  # the same neuron, with ever higher caps on its weight and then with none
      low: &neuron
        family: bernoulli
        p: 1 / (1 + exp(-(b + w * (x1 + x2 + x3))))
        coefficients: {b: -2, w: {start: 1, max: 2}}
      middle: {<<: *neuron, coefficients: {b: -2, w: {start: 1, max: 5}}}
      high: {<<: *neuron, coefficients: {b: -2, w: {start: 1, max: 10}}}
      free: {family: bernoulli, p: ~ x1 + x2 + x3}
    predict: [{x1: 0, x2: 0, x3: 0}, {x1: 1, x2: 0, x3: 0}, {x1: 1, x2: 1, x3: 0}, {x1: 1, x2: 1, x3: 1}]

  # ---- Lesson 2: proportions and the normal approximation ----
  launch_downloads:
    kind: fit
    page: false
    data: launches
    response: downloads
    checks: false
    models: {full: {family: negbinomial, mean: ~ log(budget) + channel + features + reviews}}
    predict: &plans  # the planned launch, the same with 20% more budget, then other budgets
      # features and reviews are the data's medians, at which the lesson's figure is drawn.
      - &plan {budget: 100, channel: social, features: 7, reviews: 3.6}
      - {<<: *plan, budget: 120}
      - {<<: *plan, budget: 50}
      - {<<: *plan, budget: 200}
    events: ["X >= 6000"]
    labels: &launch_labels
      downloads: {en: downloads, es: descargas}
      success: {en: success, es: éxito}
      budget: {en: budget (thousands), es: presupuesto (miles)}
      channel: {en: channel, es: canal}
      email: {en: email, es: correo}
      search: {en: search, es: buscadores}
      social: {en: social media, es: redes sociales}
      features: {en: features, es: funciones}
      reviews: {en: review score, es: nota de las reseñas}
      full: {en: all four predictors, es: los cuatro predictores}
  launch_success:
    kind: fit
    page: false
    data: launches
    response: success
    checks: false
    models: {full: {family: bernoulli, p: ~ log(budget) + channel + features + reviews}}
    predict: *plans
    labels: *launch_labels
  coin:
    kind: fit
    page: false
    observed: {successes: 70, trials: 100}
    models: {fair: {family: binomial, p: 0.5}, free: {family: binomial}}
  fair_coin: {kind: approximation, page: false, n: 100, p: 0.5, events: ["30 < X < 70"]}  # more even than the coin's split
  clicks: {kind: approximation, page: false, observed: {successes: 150, trials: 1000}, n: 100, events: ["X >= 20"]}
  bulbs: {kind: approximation, page: false, observed: {successes: 25, trials: 500}, n: 100, events: ["X <= 2"]}
  darts: {kind: approximation, page: false, observed: {successes: 3, trials: 5}, n: 5, events: ["X = 4"]}
  seeds: {kind: approximation, page: false, observed: {successes: 4, trials: 6}, n: 6, events: ["X = 5"]}
  yates:
    kind: approximation
    page: false
    n: 20
    p: 0.5
    events: ["X = 10", "8 < X", "8 <= X", "X < 12", "X <= 12", "8 < X < 12", "8 <= X <= 12"]
  tea: {kind: approximation, page: false, observed: {successes: 60, trials: 100}, n: 500, events: ["X > 200", "X <= 200"]}
  exam:
    kind: approximation
    title: {en: "How many will pass the exam?", es: "¿Cuántos aprobarán el examen?"}
    description: {en: "From lesson 2: X of n students pass.", es: "De la lección 2: aprueban X de n estudiantes."}
    n: 200
    p: 0.7
    events: ["X >= 150"]
  normal: {kind: distribution, page: false, family: normal, values: [{mean: 0, sd: 1}], events: ["Z <= 1.96"]}

  # ---- Lesson 3: curves, surfaces and searches ----
  seedlings:
    kind: likelihood
    title: {en: Seedlings per plot, es: Plántulas por parcela}
    description: {en: The made-up counts of lesson 3., es: Los conteos ficticios de la lección 3.}
    data: seedlings
    response: count
    family: poisson
    at: [{mean: 1}, {mean: 2}]
    grid: {mean: {from: 0, to: 3, points: 61}}
    labels: {count: {en: seedlings, es: plántulas}}
  removal_curve:
    kind: likelihood
    page: false
    data: quintral
    response: Removidos
    trials: Frutos
    family: binomial
    at: [{p: 0.5}]
    first: [1, 2, 10]
    grid: {p: {from: 0, to: 1, points: [50, 5, 20, 200, 1000]}}  # the lesson quotes the first
    labels: *quintral_labels
  elk_surface:
    kind: likelihood
    page: false
    data: elk
    response: km_day
    rounded_to: 0.01
    family: weibull
    grid: {shape: {from: 0.4, to: 1.2, points: 100}, scale: {from: 0.4, to: 1.4, points: 100}}
    labels: *elk_labels

  # ---- Lesson 4: from prior to posterior ----
  betas:
    kind: distribution
    title: {en: A gallery of beta distributions, es: Una galería de distribuciones beta}
    family: beta
    values: [
      {a: 1, b: 1}, {a: 1, b: 2}, {a: 1, b: 3}, {a: 1, b: 4}, {a: 2, b: 1}, {a: 2, b: 2}, {a: 2, b: 3}, {a: 2, b: 4},
      {a: 3, b: 1}, {a: 3, b: 2}, {a: 3, b: 3}, {a: 3, b: 4}, {a: 4, b: 1}, {a: 4, b: 2}, {a: 4, b: 3}, {a: 4, b: 4}]
  other_games: {kind: simulation, page: false, observed: &throws {successes: 8, trials: 10}, p: [0.8], repeats: 10}
  free_throws:
    kind: posterior
    title: {en: Free throws, es: Tiros libres}
    description: {en: "From lesson 4: two coaches see one game.", es: "De la lección 4: dos entrenadores ven un mismo partido."}
    family: binomial
    observed: *throws
    priors: {loose: {mean: 0.75, sd: 0.15}, firm: {mean: 0.75, sd: 0.05}}
    events: ["p > 0.8"]
    labels: {loose: {en: loose, es: amplia}, firm: {en: firm, es: firme}}

  # ---- Lesson 5: from a binomial to a headline ----
  removal_steps:  # the models that `removal` improves on, with their own intervals
    kind: fit
    page: false
    data: quintral
    response: Removidos
    trials: Frutos
    intervals: model
    checks: false
    models:
      forest: {family: binomial, p: ~ bosque}
      spread_forest: {family: betabinomial, p: ~ bosque}
    derived:
      odds_continuous: exp(Intercept)
      odds_fragmented: "exp(Intercept + `bosque[T.f]`)"
