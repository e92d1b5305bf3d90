// Reads the data that page_data.c wrote, and lays out the page.

const PAGE_ROWS = 25;
const FRONT_ROWS = 200;

function readSearch() {
  const data = JSON.parse(byId("data").textContent);
  const trials = data.trials.map(
    ([number, seed, state, worker, eligible, front, parameters, metrics, reason = null]) =>
      ({ number, seed, state, worker, eligible, front, parameters, metrics, reason }),
  );
  const byNumber = new Map(trials.map((trial) => [trial.number, trial]));
  const attempts = data.attempts.map(([number, state, worker, start, end]) =>
    ({ trial: byNumber.get(number), state, worker, start, end }));
  for (const { trial, end } of attempts) {
    if (trial) trial.end = end;
  }
  const metrics = data.metrics.map((name, i) => ({ name, of: (trial) => trial.metrics[i] }));
  const objectives = data.objectives.map((objective) => {
    const { of } = metrics.find((metric) => metric.name === objective.name);
    const compare = (a, b) => (objective.maximize ? of(b) - of(a) : of(a) - of(b));
    return { ...objective, of, compare, best: byNumber.get(objective.best) };
  });
  return {
    ...data,
    trials,
    byNumber,
    attempts,
    objectives,
    otherMetrics: metrics.filter(({ name }) => !objectives.some((o) => o.name === name)),
    parameters: data.parameters.map((p, i) => ({ ...p, of: (trial) => trial.parameters[i] })),
    complete: trials.filter((trial) => trial.state === "complete"),
    eligible: trials.filter((trial) => trial.eligible),
    front: trials.filter((trial) => trial.front).sort(objectives[0].compare),
    workers: [...new Set(attempts.map((attempt) => attempt.worker))].sort((a, b) => a - b),
    duration: attempts.at(-1)?.end ?? 0,
  };
}

const note = (text) => html("p", { class: "note" }, text);
const scrolling = (table) => html("div", { class: "scroll" }, table);
const field = (name, key = name) => ({ name, of: (trial) => trial[key] });

function showOverview(search) {
  const states = ["complete", "pruned", "failed", "running", "interrupted"]
    .map((state) => [search.trials.filter((trial) => trial.state === state).length, state])
    .filter(([count]) => count > 0)
    .map(([count, state]) => `${formatCount(count)} ${state}`);
  const unit = timeUnit(search.duration);
  const time = `${formatValue(search.duration / unit.size, 2)} ${unit.name}`;
  const facts = [
    [search.model.type, search.data].filter(Boolean).join(" on "),
    `trials: ${states.join(", ") || "none"}`,
    search.attempts.length > 0 && `${time} on ${plural(search.workers.length, "worker")}`,
    search.state === "live" && "still running",
  ];
  byId("overview").append(facts.filter(Boolean).join(" · "));
  byId("footer").append(`Written by wfhps ${search.version} at ${search.written}.`);
}

function showTooltip(search, trial, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !trial;
  if (!trial) return;
  const rows = [...search.objectives, ...search.parameters, ...search.otherMetrics, field("reason")]
    .filter((column) => column.of(trial) !== null)
    .slice(0, 30)
    .flatMap(({ name, of }) => [html("dt", {}, name), html("dd", {}, formatValue(of(trial)))]);
  const heading = html("b", {}, `Trial ${trial.number} · ${trial.state}`);
  tooltip.replaceChildren(heading, html("dl", {}, rows));
  const place = (at, size, limit) => Math.max(4, at + 16 + size < limit ? at + 16 : at - 16 - size);
  tooltip.style.left = `${place(event.clientX, tooltip.offsetWidth, innerWidth)}px`;
  tooltip.style.top = `${place(event.clientY, tooltip.offsetHeight, innerHeight)}px`;
}

const shellWord = (word) =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

// The command that trains a trial again, with its description; null if the model has none.
function trainingCommand(search, trial) {
  if (search.model.type === "function") return null;
  if (search.model.type !== "command") {
    const from = `--from ${search.store} --trial ${trial.number}`;
    return ["Train and test", `wfhps train ${search.arguments} ${from} -o model.safetensors`];
  }
  const active = search.parameters.filter(({ of }) => of(trial) !== null);
  const asJson = ({ of, real }) =>
    real && Number.isSafeInteger(of(trial)) ? of(trial).toFixed(1) : JSON.stringify(of(trial));
  const json = `{${active.map((p) => `${JSON.stringify(p.name)}:${asJson(p)}`)}}`;
  const verb = "From the experiment's folder, run";
  if (search.model.persistent) {
    const request = shellWord(`{"trial":${trial.number},"seed":${trial.seed},"params":${json}}`);
    return [verb, `printf '%s\\n' ${request} | ${search.model.run.map(shellWord).join(" ")}`];
  }
  const values = new Map(search.parameters.map(({ name }) => [name, ""]));
  for (const p of active) values.set(p.name, p.real ? asJson(p) : p.of(trial));
  const words = search.model.run.map((word) =>
    shellWord(word.replace(/\{([^{}]*)\}/g, (whole, name) => values.get(name) ?? whole)),
  );
  const variables = `WFHPS_TRIAL=${trial.number} WFHPS_SEED=${trial.seed} WFHPS_LOCAL_RANK=0`;
  return [verb, `${variables} WFHPS_PARAMS=${shellWord(json)} ${words.join(" ")}`];
}

function showChoice(search, trial) {
  const command = trainingCommand(search, trial);
  if (!command) return;
  const [verb, line] = command;
  byId("choice").replaceChildren(
    note(`${verb} trial ${trial.number} (click any trial to choose it):`),
    html("pre", { id: "command" }, line),
  );
  for (const row of document.querySelectorAll("tbody tr")) {
    row.classList.toggle("chosen", row.dataset.trial === String(trial.number));
  }
}

function trialRow(trial, columns, viewer) {
  const attributes = {
    class: trial.front ? "front" : trial.state === "failed" ? "failed" : null,
    "data-trial": trial.number,
    click: () => viewer.choose(trial),
  };
  return html("tr", attributes, columns.map(({ of }) => html("td", {}, formatValue(of(trial)))));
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

function showAnswer(search, viewer) {
  const { objectives, parameters, front } = search;
  const { best } = objectives[0];
  const answer = byId("answer");
  if (!best) {
    answer.append(html("h2", {}, explainNoAnswer(search)));
    return;
  }
  const single = objectives.length === 1 || front.length === 1;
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
    : `${formatCount(front.length)} trials are on the Pareto front`;
  answer.append(html("h2", {}, title), html("div", { class: "figures" }, headline));
  const bounds = Object.entries(search.constraints ?? {}).map(
    ([metric, { min, max }]) => [min, metric, max].filter((part) => part !== undefined).join(" ≤ "),
  );
  if (bounds.length) answer.append(note(`Subject to ${bounds.join(", ")}.`));
  if (single) {
    const active = parameters.filter(({ of }) => of(best) !== null);
    const figures = active.map(({ name, of }) => figureOf(name, of(best)));
    answer.append(html("div", { class: "figures" }, figures));
  } else {
    const columns = [field("trial", "number"), ...objectives, ...parameters];
    const head = html("thead", {}, html("tr", {}, columns.map(({ name }) => html("th", {}, name))));
    const rows = thin(front, FRONT_ROWS).map((trial) => trialRow(trial, columns, viewer));
    answer.append(scrolling(html("table", {}, head, html("tbody", {}, rows))));
    if (rows.length < front.length) answer.append(note(`These are ${rows.length}, evenly spread.`));
  }
  answer.append(html("div", { id: "choice" }));
  showChoice(search, best);
}

function showCharts(search, objective, viewer) {
  const cards = CHARTS.map((chart) => chart(search, objective, viewer)).filter(Boolean);
  const canvases = cards.map(() => html("div"));
  let column = 0;
  const nodes = cards.map(({ title, note: text, wide, legend = {} }, i) => {
    // A card that would have no neighbour takes the whole row.
    const spans = wide || (column === 0 && (cards[i + 1]?.wide ?? !cards[i + 1]));
    column = spans ? 0 : 1 - column;
    const keys = Object.entries(legend)
      .filter(([, kind]) => kind)
      .map(([label, kind]) => html("span", { class: kind }, "● ", html("b", {}, label)));
    return html(
      "section",
      { class: spans ? "card wide" : "card" },
      html("h2", {}, title),
      note(text),
      canvases[i],
      html("div", { class: "legend" }, keys),
    );
  });
  byId("charts").replaceChildren(...nodes);
  cards.forEach((card, i) => card.draw(canvases[i]));
}

function offerObjectives(search, viewer) {
  let shown = search.objectives[0];
  const show = (objective) => {
    shown = objective;
    const buttons = search.objectives.map((each) =>
      html("button", { "aria-pressed": each === shown, click: () => show(each) }, each.name),
    );
    if (buttons.length > 1 && search.complete.length > 0) {
      byId("objectives").replaceChildren(html("span", { class: "note" }, "Charts for"), ...buttons);
    }
    showCharts(search, shown, viewer);
  };
  show(shown);
  let width = byId("charts").clientWidth;
  new ResizeObserver(() => {
    if (width === byId("charts").clientWidth) return;
    width = byId("charts").clientWidth;
    requestAnimationFrame(() => show(shown));
  }).observe(byId("charts"));
}

function showFailures(search) {
  if (search.failures.length === 0) return;
  const kinds = search.failures.map(({ reason, count, latest, log }, i) =>
    html(
      "details",
      { open: i === 0 && search.complete.length === 0 ? "" : null },
      html("summary", {}, html("b", {}, plural(count, "trial")), `: ${reason}`),
      html("pre", {}, `The end of trial ${latest}'s log:\n${log || "(empty)"}`),
    ),
  );
  byId("failures").hidden = false;
  byId("failures").append(html("h2", {}, "Failures by reason"), ...kinds);
  if (search.complete.length === 0) byId("advice").after(byId("failures"));
}

// Empty cells come last either way.
function sortTrials(trials, { of }, sign) {
  const order = (a, b) => (a === null) - (b === null) || sign * ((a > b) - (a < b));
  return [...trials].sort((a, b) => order(of(a), of(b)));
}

function showTrials(search, viewer) {
  if (search.trials.length === 0) return;
  const columns = [
    field("trial", "number"),
    field("state"),
    ...search.objectives,
    ...search.parameters,
    ...search.otherMetrics,
    field("worker"),
    ...(search.failures.length ? [field("reason")] : []),
  ];
  const [controls, table] = [html("div", { class: "controls" }), html("table")];
  const show = (column, sign, sorted, first) => {
    const turn = (label, to) => {
      const disabled = to < 0 || to >= sorted.length ? "" : null;
      return html("button", { disabled, click: () => show(column, sign, sorted, to) }, label);
    };
    const rows = sorted.slice(first, first + PAGE_ROWS);
    const place = `${formatCount(first + 1)} to ${formatCount(first + rows.length)}`;
    controls.replaceChildren(
      turn("Previous", first - PAGE_ROWS),
      turn("Next", first + PAGE_ROWS),
      `${place} of ${formatCount(sorted.length)}. Click a heading to sort.`,
    );
    const headings = columns.map((each) => {
      const order = each === column ? (sign > 0 ? "ascending" : "descending") : null;
      const click = () => sortBy(each, each === column ? -sign : undefined);
      return html("th", { "aria-sort": order }, html("button", { click }, each.name));
    });
    table.replaceChildren(
      html("thead", {}, html("tr", {}, headings)),
      html("tbody", {}, rows.map((trial) => trialRow(trial, columns, viewer))),
    );
  };
  const sortBy = (column, sign = column.maximize ? -1 : 1) =>
    show(column, sign, sortTrials(search.trials, column, sign), 0);
  sortBy(search.objectives[0]);
  byId("trials").hidden = false;
  byId("trials").append(html("h2", {}, "Trials"), controls, scrolling(table));
}

function showReport() {
  const search = readSearch();
  const viewer = {
    show: (trial, event) => showTooltip(search, trial, event),
    choose: (trial) => trial && byId("choice") && showChoice(search, trial),
  };
  showOverview(search);
  showAnswer(search, viewer);
  byId("advice").append(
    ...Object.entries(search.advice).map(([title, text]) =>
      html("div", {}, html("b", {}, title), html("p", {}, text)),
    ),
  );
  showFailures(search);
  showTrials(search, viewer);
  offerObjectives(search, viewer);
}

showReport();
