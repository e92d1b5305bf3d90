// Several stores side by side. The charts are cards as in charts.js, of the objectives that the
// stores share with the one on show.

const seriesOf = (searches, search) => `series-${searches.indexOf(search) % 8}`;

const sameObjective = (search, { name, maximize }) =>
  search.objectives.find((each) => each.name === name && each.maximize === maximize);

function comparisonCard(searches, shown, viewer) {
  const objectives = searches
    .flatMap((search) => search.objectives)
    .filter((each, i, all) => all.findIndex(({ name }) => name === each.name) === i);
  const rows = searches.map((search) => {
    const bests = objectives.map(({ name }) => {
      const own = search.objectives.find((each) => each.name === name);
      return own?.best ? own.of(own.best) : null;
    });
    const name = html("td", {}, html("span", { class: seriesOf(searches, search) }, "● "), search.store);
    const values = [search.trialCount, describeDuration(search.duration), ...bests];
    const attributes = { class: search === shown ? "chosen" : null, click: () => viewer.open(search) };
    return html("tr", attributes, name, values.map(cell));
  });
  const names = ["store", "trials", "time", ...objectives.map(({ name }) => `best ${name}`)];
  const differs = searches.some(({ fingerprint }) => fingerprint !== shown.fingerprint);
  return [
    html("h2", {}, `${searches.length} searches`),
    note(`Click one to see it below.${differs ? " They did not all use the same data." : ""}`),
    plainTable(names, rows),
  ];
}

function comparedSeries(searches, objectives) {
  return searches
    .map((search) => ({
      search,
      kind: seriesOf(searches, search),
      own: objectives.map((objective) => sameObjective(search, objective)),
    }))
    .filter(({ search, own }) => search.eligible.length > 0 && own.every(Boolean));
}

const legendOf = (series) => Object.fromEntries(series.map(({ search, kind }) => [search.store, kind]));

// `axis` has a title, `of` for a trial's place on it, and `end` for a search's.
function comparedProgress(searches, objective, axis, viewer) {
  const series = comparedSeries(searches, [objective]);
  if (series.length < 2) return null;
  return {
    title: `Best so far, by ${axis.title}`,
    note: `${objective.name}: ${direction(objective)}.`,
    legend: legendOf(series),
    draw(parent) {
      const lines = series.map(({ search, kind, own: [own] }) => {
        const records = recordsOf(search, own, axis.of);
        const pair = (trial) => [axis.of(trial), own.of(trial)];
        return { kind, records, pair, last: [axis.end(search), own.of(records.at(-1))] };
      });
      const column = (i) => lines.flatMap(({ records, pair }) => records.map((t) => pair(t)[i]));
      const ends = lines.map(({ last }) => last);
      const x = { ...axis, scale: linearScale([0, ...ends.map(([end]) => end)]), values: column(0) };
      const scale = metricScale(column(1), ends.map(([, best]) => best));
      const y = { title: `best ${objective.name}`, scale, values: column(1) };
      const plot = new Plot(parent, CHART_HEIGHT, x, y, viewer);
      for (const { kind, records, pair, last } of lines) {
        plot.steps([...records.map(pair), last], kind);
        plot.dots(records, pair, kind, 6);
      }
    },
  };
}

function comparedFronts(searches, shown, viewer) {
  const objectives = shown.objectives.slice(0, 2).reverse();
  const series = comparedSeries(searches, objectives);
  if (objectives.length < 2 || series.length < 2) return null;
  return {
    title: "Pareto fronts",
    note: objectives.map((each) => `${each.name}: ${direction(each)}.`).join(" "),
    legend: legendOf(series),
    draw(parent) {
      const axes = objectives.map(({ name }, i) => {
        const values = series.flatMap(({ search, own }) => search.front.map(own[i].of));
        return { title: `${name} on the front`, scale: metricScale(values, values), values };
      });
      const plot = new Plot(parent, CHART_HEIGHT, ...axes, viewer);
      for (const { search, kind, own } of series) {
        const pair = (trial) => own.map(({ of }) => of(trial));
        if (search.objectives.length === 2) {
          plot.steps([...search.front].sort(own[0].compare).map(pair), kind, 1.5);
        }
        plot.dots(search.front, pair, kind, 6);
      }
    },
  };
}

function comparisonCharts(searches, shown, objective, viewer) {
  const unit = timeUnit(Math.max(...searches.map(({ duration }) => duration)));
  const axes = [
    { title: "trial", of: (trial) => trial.number, end: (search) => search.trials.at(-1).number },
    {
      title: `${unit.name} of searching`,
      of: (trial) => trial.end / unit.size,
      end: (search) => search.duration / unit.size,
    },
  ];
  const progress = axes.map((axis) => comparedProgress(searches, objective, axis, viewer));
  return [...progress, comparedFronts(searches, shown, viewer)];
}
