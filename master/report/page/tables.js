// The cards that are tables or text. Each function returns its card's children.

const PAGE_ROWS = 25;
const FRONT_ROWS = 200;

const note = (text) => html("p", { class: "note" }, text);
const scrolling = (table) => html("div", { class: "scroll" }, table);
const cell = (value) => html("td", { title: typeof value === "string" ? value : null }, formatValue(value));

function plainTable(names, rows) {
  const head = html("thead", {}, html("tr", {}, names.map((name) => html("th", {}, name))));
  const body = rows.map((row) => (Array.isArray(row) ? html("tr", {}, row.map(cell)) : row));
  return scrolling(html("table", {}, head, html("tbody", {}, body)));
}

function trialRow(trial, values, viewer) {
  const kinds = [trial.front && "front", trial.state, trial === viewer.chosen() && "chosen"];
  const attributes = { class: kinds.filter(Boolean).join(" "), click: () => viewer.choose(trial) };
  return html("tr", attributes, values.map(cell));
}

function figureOf(label, value, remark = null) {
  const children = [html("span", {}, label), html("b", {}, formatValue(value))];
  return remark === null
    ? html("div", {}, children)
    : html("div", { class: "large" }, children, html("span", {}, remark));
}

function explainNoAnswer(search) {
  if (search.complete.length > 0) return "No complete trial meets the constraints";
  if (search.failures.length > 0) return "No trial has succeeded";
  return "No trial has completed yet";
}

function describeChoice(search, trial) {
  const folder = trial.attributes?.dir;
  const command = trial.command ?? search.rerun.command + trial.number;
  const verb = trial.command ? "From the experiment's folder, run" : search.rerun.verb;
  return [
    note(`${verb} trial ${trial.number} (click any trial to choose it):`),
    html("pre", { id: "command" }, command),
    folder ? html("p", { class: "note", id: "folder" }, "Its files are in ", html("code", {}, folder)) : null,
  ];
}

function answerCard(search, viewer) {
  const { objectives, parameters, front } = search;
  const { best } = objectives[0];
  if (!best) return [html("h2", {}, explainNoAnswer(search))];
  const single = objectives.length === 1 || search.frontCount === 1;
  const headline = objectives.map((objective) => {
    const remarks = [
      single ? direction(objective) : `trial ${objective.best.number}`,
      objective.baseline !== null && `baseline ${formatValue(objective.baseline, 4)}`,
    ];
    const label = single ? objective.name : `best ${objective.name}`;
    return figureOf(label, objective.of(objective.best), remarks.filter(Boolean).join(" · "));
  });
  const title = single
    ? `Best configuration: trial ${best.number}`
    : `${formatCount(search.frontCount)} trials are on the Pareto front`;
  const children = [html("h2", {}, title), html("div", { class: "figures" }, headline)];
  const bounds = Object.entries(search.constraints ?? {}).map(
    ([metric, { min, max }]) => [min, metric, max].filter((part) => part !== undefined).join(" ≤ "),
  );
  if (bounds.length) children.push(note(`Subject to ${bounds.join(", ")}.`));
  if (search.confirmed) children.push(html("p", { id: "confirmed" }, search.confirmed));
  if (single) {
    const active = parameters.filter(({ of }) => of(best) !== null);
    const figures = active.map(({ name, of }) => figureOf(name, of(best)));
    children.push(html("div", { class: "figures" }, figures));
  } else {
    const columns = [field("trial", "number"), ...objectives, ...parameters];
    const rows = thin(front, FRONT_ROWS).map((trial) =>
      trialRow(trial, columns.map(({ of }) => of(trial)), viewer));
    children.push(plainTable(columns.map(({ name }) => name), rows));
    if (rows.length < search.frontCount) children.push(note(`These are ${rows.length}, evenly spread.`));
  }
  return [...children, ...describeChoice(search, viewer.chosen())];
}

function confirmationsCard(search, viewer) {
  if (search.confirmations.length === 0) return [];
  const keys = ["trial", "objective", "searched", "mean", "std", "repeats", "low", "high"];
  const rows = search.confirmations.map((row) =>
    trialRow(search.byNumber.get(row.trial), keys.map((key) => row[key]), viewer));
  return [
    html("h2", {}, "Confirmations"),
    note("The same trials on fresh seeds, best first. Low and high bound the mean with 95% confidence."),
    plainTable(keys, rows),
  ];
}

function spaceCard(search) {
  if (search.parameters.length === 0) return [];
  const rows = search.parameters.map(({ name, type, values, low, high, step, log, when }) => {
    const range = [
      `${formatValue(low)} to ${formatValue(high)}`,
      step !== (type === "int" ? 1 : 0) && `in steps of ${formatValue(step)}`,
      log && "on a log scale",
    ];
    const choices = values && shorten(values.join(", "), 400);
    return [name, type, choices ?? range.filter(Boolean).join(" "), when];
  });
  const conditional = search.parameters.some(({ when }) => when);
  const names = ["parameter", "type", "values", ...(conditional ? ["only when"] : [])];
  return [
    html("h2", {}, "Search space"),
    plainTable(names, rows.map((row) => row.slice(0, names.length))),
    ...search.rules.map((rule) => html("p", { class: "note" }, "Rule: ", html("code", {}, rule))),
  ];
}

function failuresCard(search, viewer) {
  if (search.failures.length === 0) return [];
  const { opened } = viewer.place;
  const kinds = search.failures.map(({ reason, count, latest, log }, i) =>
    html(
      "details",
      {
        open: opened.get(reason) ?? (i === 0 && search.complete.length === 0) ? "" : null,
        toggle: (event) => opened.set(reason, event.target.open),
      },
      html("summary", {}, html("b", {}, plural(count, "trial")), `: ${reason}`),
      html("pre", {}, `The end of trial ${latest}'s log:\n${log || "(empty)"}`),
    ),
  );
  return [html("h2", {}, "Failures by reason"), ...kinds];
}

// Empty cells come last either way.
function sortTrials(trials, { of, order = of }, sign) {
  const compare = (a, b) => (a === null) - (b === null) || sign * ((a > b) - (a < b));
  return [...trials].sort((a, b) => compare(order(a), order(b)));
}

function trialsCard(search, viewer) {
  if (search.trials.length === 0) return [];
  const columns = [
    field("trial", "number"),
    { name: "state", of: (trial) => (trial.excluded ? "excluded" : trial.state) },
    ...search.objectives,
    ...search.parameters,
    ...search.otherMetrics,
    ...search.attributes,
    field("worker"),
    ...(search.failures.length ? [field("reason")] : []),
  ];
  const { place } = viewer;
  const column = columns.find(({ name }) => name === place.sortBy) ?? search.objectives[0];
  const sign = place.sign ?? (column.maximize ? -1 : 1);
  const sorted = sortTrials(search.trials, column, sign);
  const rows = sorted.slice(place.first, place.first + PAGE_ROWS);
  const change = (changes) => () => (Object.assign(place, changes), viewer.redraw());
  const turn = (label, first) => {
    const disabled = first < 0 || first >= sorted.length ? "" : null;
    return html("button", { disabled, click: change({ first }) }, label);
  };
  const shown = `${formatCount(place.first + 1)} to ${formatCount(place.first + rows.length)}`;
  const headings = columns.map((each) => {
    const order = each === column ? (sign > 0 ? "ascending" : "descending") : null;
    const click = change({ sortBy: each.name, sign: each === column ? -sign : null, first: 0 });
    return html("th", { "aria-sort": order }, html("button", { click }, each.name));
  });
  const body = rows.map((trial) => trialRow(trial, columns.map(({ of }) => of(trial)), viewer));
  return [
    html("h2", {}, "Trials"),
    html(
      "div",
      { class: "controls" },
      turn("Previous", place.first - PAGE_ROWS),
      turn("Next", place.first + PAGE_ROWS),
      `${shown} of ${formatCount(sorted.length)}. Click a heading to sort.`,
    ),
    scrolling(html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, body))),
  ];
}
