// The charts. Each takes the search, the objective on show, and the viewer of trials, and returns
// its card: {title, note, wide, legend, draw(parent)}, or null if it has nothing to show.

const CHART_HEIGHT = 290;
const MAX_DOTS = 10000;
const MAX_LINES = 600;
const MAX_EFFECTS = 24;

const dotSize = (count) => (count > 2000 ? 3 : 6);
const direction = (objective) => `${objective.maximize ? "higher" : "lower"} is better`;

function objectiveAxis(search, objective, kept = [objective.best]) {
  const values = search.complete.map(objective.of);
  const certain = kept.filter(Boolean).map(objective.of);
  return { title: objective.name, scale: metricScale(values, certain), values };
}

function timeAxis(search) {
  const unit = timeUnit(search.duration);
  const scale = linearScale([0, search.duration / unit.size]);
  return { title: `${unit.name} of searching`, scale, of: (seconds) => seconds / unit.size };
}

function parameterScale(search, parameter) {
  const tried = search.trials.map(parameter.of).filter((value) => value !== null);
  if (parameter.values) return choiceScale([...new Set([...parameter.values, ...tried])]);
  const numbers = [parameter.low, parameter.high, ...tried.filter(Number.isFinite)];
  return parameter.log ? logScale(numbers) : linearScale(numbers);
}

function paretoChart(search, objective, viewer) {
  const { objectives, front } = search;
  if (objectives.length < 2 || search.complete.length === 0) return null;
  const other = objectives[(objectives.indexOf(objective) + 1) % objectives.length];
  const pair = (trial) => [other.of(trial), objective.of(trial)];
  const infeasible = search.complete.filter((trial) => !trial.eligible);
  return {
    title: "Pareto front",
    note: `${objective.name}: ${direction(objective)}. ${other.name}: ${direction(other)}.`,
    legend: { front: "leading", dominated: "trial", infeasible: infeasible.length && "quiet" },
    draw(parent) {
      const axes = [other, objective].map((shown) => objectiveAxis(search, shown, front));
      const plot = new Plot(parent, CHART_HEIGHT, ...axes, viewer);
      const size = dotSize(search.complete.length);
      plot.baseline(objective.baseline);
      plot.dots(thin(infeasible, MAX_DOTS), pair, "quiet", size, 0.5);
      plot.dots(thin(search.eligible.filter((t) => !t.front), MAX_DOTS), pair, "trial", size, 0.4);
      if (objectives.length === 2) {
        plot.steps([...front].sort(other.compare).map(pair), "leading", 1.5);
      }
      plot.dots(front, pair, "leading", dotSize(10 * front.length) + 2);
      plot.noteOffScale();
    },
  };
}

// The trials that were the best so far, in the order of `when`.
function recordsOf(search, objective, when) {
  const records = [];
  for (const trial of [...search.eligible].sort((a, b) => when(a) - when(b))) {
    if (!records.length || objective.compare(trial, records.at(-1)) < 0) records.push(trial);
  }
  return records;
}

function progressChart(search, objective, viewer) {
  if (search.eligible.length === 0) return null;
  return {
    title: "Best so far",
    note: `Each dot is a trial when it finished; ${direction(objective)}.`,
    draw(parent) {
      const time = timeAxis(search);
      const plot = new Plot(parent, CHART_HEIGHT, time, objectiveAxis(search, objective), viewer);
      const pair = (trial) => [time.of(trial.end), objective.of(trial)];
      const records = recordsOf(search, objective, (trial) => trial.end);
      const last = [time.of(search.duration), objective.of(objective.best)];
      plot.baseline(objective.baseline);
      const size = dotSize(search.eligible.length);
      plot.dots(thin(search.eligible, MAX_DOTS), pair, "trial", size, 0.4);
      plot.steps([...records.map(pair), last], "leading");
      plot.noteOffScale();
      plot.dots(records, pair, "leading", 7);
    },
  };
}

function hypervolumeChart(search, _objective, viewer) {
  if (search.hypervolume.length < 2) return null;
  return {
    title: "Hypervolume",
    note: "The share of the objectives' box, from poor to best, that the front dominates.",
    draw(parent) {
      const time = timeAxis(search);
      const pairs = search.hypervolume.map(([seconds, volume]) => [time.of(seconds), volume]);
      const volume = { title: "hypervolume", scale: linearScale([0, pairs.at(-1)[1]]) };
      new Plot(parent, CHART_HEIGHT, time, volume, viewer).steps(pairs, "leading");
    },
  };
}

const rankEffects = (search, objective) =>
  objective.effects
    .map((effect, i) => ({ ...effect, parameter: search.parameters[i] }))
    .sort((a, b) => b.share - a.share)
    .slice(0, MAX_EFFECTS);

function importanceChart(search, objective) {
  if (search.complete.length === 0) return null;
  const title = "Parameter importance";
  const { unexplained } = objective;
  if (unexplained) return { title, note: `Not yet: ${unexplained}.`, draw() {} };
  const effects = rankEffects(search, objective);
  const caution = objective.reliable ? "" : " That is too little to rely on these shares.";
  return {
    title,
    note:
      `Each one's share of the variation in ${objective.name} over the space, from a forest that ` +
      `explains ${Math.round(100 * objective.fit)}% of it on held-out trials.${caution}`,
    draw(parent) {
      const cells = effects.flatMap(({ parameter, share }) => [
        html("span", {}, parameter.name),
        html("i", { style: `width: ${(100 * share) / (effects[0].share || 1)}%` }),
        html("span", {}, `${Math.round(100 * share)}%`),
      ]);
      parent.append(html("div", { class: "bars" }, cells));
    },
  };
}

function effectsChart(search, objective, viewer) {
  if (objective.effects.length === 0) return null;
  const pruned = search.trials.filter((trial) => trial.state === "pruned");
  return {
    title: "Each parameter's effect",
    note: `The forest's ${objective.name} at each value, averaged over the other parameters.`,
    legend: { average: "leading", complete: "trial", pruned: pruned.length && "quiet" },
    wide: true,
    draw(parent) {
      const effects = rankEffects(search, objective);
      const cells = effects.map(() => html("div"));
      parent.append(html("div", { class: "effects" }, cells));
      const means = effects.flatMap((effect) => effect.points.map(([, mean]) => mean));
      const kept = [...means, objective.best ? objective.of(objective.best) : null];
      const values = [...search.complete, ...pruned].map(objective.of);
      const y = { title: objective.name, scale: metricScale(values, kept), values };
      effects.forEach(({ parameter, points }, i) => {
        const x = { title: parameter.name, scale: parameterScale(search, parameter) };
        const plot = new Plot(cells[i], 190, x, y, viewer);
        const pair = (trial) => [parameter.of(trial), objective.of(trial)];
        plot.dots(thin(pruned, MAX_LINES), pair, "quiet", 4, 0.5);
        plot.dots(thin(search.complete, MAX_LINES), pair, "trial", 4, 0.4);
        if (parameter.type !== "categorical") plot.line(points, "leading", 2.5);
        if (parameter.values) points.forEach((point) => plot.line([point], "leading", 9));
      });
    },
  };
}

function drawParallelAxes(figure, axes, xOf, yOf) {
  const room = Math.floor(figure.width / axes.length / 7);
  axes.forEach(({ name, scale }, i) => {
    figure.path(`M${xOf(i)} ${yOf(0)}V${yOf(1)}`, "quiet");
    figure.text(xOf(i), 12, "middle", shorten(name, room), { class: "title" });
    for (const value of scale.ticks(4)) {
      const halo = { stroke: "var(--card)", "stroke-width": 3, "paint-order": "stroke" };
      const label = shorten(formatValue(value), room);
      figure.text(xOf(i) - 5, yOf(scale.at(value)) + 4, "end", label, halo);
    }
  });
}

function parallelChart(search, objective, viewer) {
  if (search.eligible.length === 0) return null;
  const ranked = [...search.eligible].sort(objective.compare);
  const leaders = ranked.slice(0, Math.min(25, Math.ceil(ranked.length / 10)));
  const others = thin(ranked.slice(leaders.length), MAX_LINES);
  return {
    title: "Parallel coordinates",
    note: "Each line is a trial. An inactive parameter passes below its axis.",
    wide: true,
    legend: { [`best ${leaders.length} by ${objective.name}`]: "leading", others: "trial" },
    draw(parent) {
      const shown = objective.effects.length
        ? new Set(rankEffects(search, objective).slice(0, 12).map((effect) => effect.parameter))
        : new Set(search.parameters.slice(0, 12));
      const axes = [
        ...search.parameters
          .filter((parameter) => shown.has(parameter))
          .map((parameter) => ({ ...parameter, scale: parameterScale(search, parameter) })),
        ...search.objectives.map((each) => ({ ...each, ...objectiveAxis(search, each) })),
      ];
      const figure = new Figure(parent, 300, "Parallel coordinates", viewer);
      const xOf = (i) => 60 + (i * (figure.width - 120)) / (axes.length - 1);
      const yOf = (at) => (Number.isNaN(at) ? 296 : 280 - 250 * Math.max(0, Math.min(1, at)));
      const mark = (trial) => ({
        trial,
        points: axes.map((axis, i) => [xOf(i), yOf(axis.scale.at(axis.of(trial)))]),
      });
      figure.draw(others.map(mark), "trial", 1, others.length > 200 ? 0.08 : 0.2);
      figure.draw(leaders.map(mark), "leading", 1.5, 0.7);
      drawParallelAxes(figure, axes, xOf, yOf);
    },
  };
}

function curvesChart(search, objective, viewer) {
  const curves = objective.curves.map(([number, ...flat]) => ({
    trial: search.byNumber.get(number),
    pairs: Array.from({ length: flat.length / 2 }, (_, i) => [flat[2 * i], flat[2 * i + 1]]),
  }));
  if (curves.length === 0) return null;
  const best = curves.filter(({ trial }) => trial === objective.best);
  const stopped = curves.filter(({ trial }) => trial.state !== "complete");
  const complete = curves.filter(({ trial }) => trial.state === "complete");
  return {
    title: "Learning curves",
    note: `${plural(curves.length, "trial")}, the best ones included.`,
    legend: { best: "leading", complete: "trial", "pruned or failed": stopped.length && "quiet" },
    draw(parent) {
      const column = (some, i) => some.flatMap(({ pairs }) => pairs.map((pair) => pair[i]));
      const [steps, values] = [column(curves, 0), column(curves, 1)];
      const x = { title: "step", scale: linearScale(steps), values: steps };
      const y = { title: objective.name, scale: metricScale(values, column(best, 1)), values };
      const plot = new Plot(parent, CHART_HEIGHT, x, y, viewer);
      const mark = ({ trial, pairs }) => plot.mark(trial, pairs);
      plot.draw(stopped.map(mark), "quiet", 1, 0.6);
      plot.draw(complete.map(mark), "trial", 1, 0.3);
      plot.draw(best.map(mark), "leading", 2.5);
    },
  };
}

function timelineChart(search, _objective, viewer) {
  if (search.attempts.length === 0) return null;
  const states = [...new Set(search.attempts.map((attempt) => attempt.state))];
  const use = Math.round(100 * Math.min(search.workerUse, 1));
  return {
    title: "Workers",
    note:
      `Each bar is a trial${search.sampled ? " of the sample" : ""}. ` +
      `Workers were busy ${use}% of the time.`,
    legend: Object.fromEntries(states.map((state) => [state, `${state}-mark`])),
    draw(parent) {
      const time = timeAxis(search);
      const workers = { title: "worker", scale: choiceScale([...search.workers].reverse()) };
      const height = Math.min(CHART_HEIGHT, 110 + 30 * search.workers.length);
      const plot = new Plot(parent, height, time, workers, viewer);
      const thickness = Math.max(1, Math.min(20, (0.75 * (height - 52)) / search.workers.length));
      const bar = ({ trial, worker, start, end }) => {
        const { points } = plot.mark(trial, [[time.of(start), worker], [time.of(end), worker]]);
        if (points.length === 0) return { trial, points };
        const [[left, y], [right]] = [points[0], points.at(-1)];
        return { trial, points: [[left, y], [Math.max(left + 0.5, right - 1), y]] };
      };
      for (const state of states) {
        const bars = search.attempts.filter((attempt) => attempt.state === state).map(bar);
        plot.draw(bars, `bar ${state}-mark`, thickness);
      }
    },
  };
}

const CHARTS = [
  paretoChart,
  progressChart,
  hypervolumeChart,
  importanceChart,
  effectsChart,
  parallelChart,
  curvesChart,
  timelineChart,
];
