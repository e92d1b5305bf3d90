// Lays out the page, and keeps it current while `wfhps report --watch` rewrites its file.

const POLL_MILLISECONDS = 2000;

// Where the reader is, apart from the data, so that it outlasts a redraw or a refresh.
const reader = { store: 0, axes: new Map(), places: [], pressing: false };
const newPlace = () => ({ objective: 0, trial: null, sortBy: null, sign: null, first: 0, opened: new Map() });

function describeSearch(search) {
  const states = Object.entries(search.counts)
    .filter(([, count]) => count > 0)
    .map(([state, count]) => `${formatCount(count)} ${state}`);
  const time = `${describeDuration(search.duration)} on ${plural(search.workerCount, "worker")}`;
  const facts = [
    [search.model, search.data].filter(Boolean).join(" on "),
    `trials: ${states.join(", ") || "none"}`,
    search.attempts.length > 0 && time,
    search.state === "live" && "still running",
    search.sampled && `this page holds ${formatCount(search.trials.length)}: the best and a sample`,
  ];
  return facts.filter(Boolean).join(" · ");
}

function showTooltip(trial, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !trial;
  if (!trial) return;
  const { objectives, parameters, otherMetrics, attributes } = trial.search;
  const rows = [...objectives, ...parameters, ...otherMetrics, ...attributes, field("reason")]
    .filter((column) => column.of(trial) !== null)
    .slice(0, 30)
    .flatMap(({ name, of }) => [html("dt", {}, name), html("dd", {}, formatValue(of(trial)))]);
  const heading = html("b", {}, `Trial ${trial.number} · ${trial.state}`);
  tooltip.replaceChildren(heading, html("dl", {}, rows));
  const place = (at, size, limit) => Math.max(4, at + 16 + size < limit ? at + 16 : at - 16 - size);
  tooltip.style.left = `${place(event.clientX, tooltip.offsetWidth, innerWidth)}px`;
  tooltip.style.top = `${place(event.clientY, tooltip.offsetHeight, innerHeight)}px`;
}

const show = (id, children) => byId(id).replaceChildren(...children.filter(Boolean));

function showCharts(id, offered) {
  const cards = offered.filter(Boolean);
  const canvases = cards.map(() => html("div", { class: "canvas" }));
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
  show(id, nodes);
  cards.forEach((card, i) => card.draw(canvases[i]));
}

function objectiveButtons(search, viewer) {
  if (search.complete.length === 0) return [];
  const buttons = search.objectives.map(({ name }, i) => {
    const click = () => ((viewer.place.objective = i), viewer.redraw());
    return html("button", { "aria-pressed": i === viewer.place.objective, click }, name);
  });
  const choice = buttons.length > 1 ? [html("span", { class: "note" }, "Charts for"), ...buttons] : [];
  return [...choice, html("span", { class: "note" }, "Drag across a plot to zoom in.")];
}

function makeViewer(report, search) {
  const placeOf = (each) => (reader.places[report.searches.indexOf(each)] ??= newPlace());
  const place = placeOf(search);
  const open = (each) => ((reader.store = report.searches.indexOf(each)), showReport(report));
  return {
    place,
    open,
    show: showTooltip,
    redraw: () => showReport(report),
    chosen: () => search.byNumber.get(place.trial) ?? search.objectives[0].best,
    choose: (trial) => trial && ((placeOf(trial.search).trial = trial.number), open(trial.search)),
    axesOf: (key) => reader.axes.get(key) ?? reader.axes.set(key, [{}, {}]).get(key),
  };
}

function showSections(report) {
  const { searches } = report;
  const search = searches[reader.store];
  const viewer = makeViewer(report, search);
  const objective = search.objectives[viewer.place.objective] ?? search.objectives[0];
  if (searches.length > 1) {
    show("comparison", comparisonCard(searches, search, viewer));
    showCharts("compared", comparisonCharts(searches, search, objective, viewer));
  }
  show("name", [searches.length > 1 ? search.store : search.name]);
  show("overview", [describeSearch(search)]);
  show("answer", answerCard(search, viewer));
  show("confirmations", confirmationsCard(search, viewer));
  show("advice", Object.entries(search.advice).map(([title, text]) =>
    html("div", {}, html("b", {}, title), html("p", {}, text))));
  show("objectives", objectiveButtons(search, viewer));
  showCharts("charts", CHARTS.map((chart) => chart(search, objective, viewer)));
  show("failures", failuresCard(search, viewer));
  byId(search.complete.length > 0 ? "charts" : "advice").after(byId("failures"));
  show("trials", trialsCard(search, viewer));
  show("space", spaceCard(search));
  const watch = report.watched ? " It follows the search." : "";
  show("footer", [`Written by wfhps ${report.version} at ${report.written}.${watch}`]);
}

// Keeps the section at the top of the window there, and each table scrolled as it was.
function showReport(report) {
  const sections = [...document.querySelectorAll("main > [id]")];
  const anchor = scrollY > 0 && sections.find((node) => node.getBoundingClientRect().bottom > 0);
  const top = anchor && anchor.getBoundingClientRect().top;
  const tableOf = (section) => section.querySelector(".scroll");
  const offsets = sections.map(tableOf).map((table) => [table?.scrollLeft, table?.scrollTop]);
  showSections(report);
  byId("tooltip").hidden = true;
  sections.forEach((section, i) => tableOf(section)?.scrollTo(...offsets[i]));
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

function readReport(text) {
  const data = JSON.parse(text);
  return { ...data, text, searches: data.searches.map(readSearch) };
}

// A page may not fetch a file, but may frame one: so it frames itself, and that copy posts its data.
function follow(current, update) {
  const frame = html("iframe", { hidden: "" });
  let turn = 0;
  const poll = () => {
    if (!current().watched) return frame.remove();
    // Setting the address before it is in the page adds nothing to the browser's history.
    frame.remove();
    frame.src = `${location.pathname.split("/").at(-1)}?${turn++}${Date.now()}#data`;
    if (!document.hidden) document.body.append(frame);
    setTimeout(poll, POLL_MILLISECONDS + current().text.length / 1000);
  };
  addEventListener("message", ({ source, data }) => {
    const isBusy = reader.pressing || !getSelection().isCollapsed;
    if (source === frame.contentWindow && data !== current().text && !isBusy) update(data);
  });
  for (const type of ["pointerdown", "pointerup", "pointercancel"]) {
    addEventListener(type, () => (reader.pressing = type === "pointerdown"));
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

function start() {
  const text = byId("data").textContent;
  if (location.hash === "#data") {
    // Files have no origin to name, and only another file can frame one.
    parent.postMessage(text, location.protocol === "file:" ? "*" : location.origin);
    return;
  }
  let report = readReport(text);
  showReport(report);
  follow(() => report, (latest) => showReport((report = readReport(latest))));
  let width = document.body.clientWidth;
  new ResizeObserver(() => {
    if (width === document.body.clientWidth) return;
    width = document.body.clientWidth;
    requestAnimationFrame(() => showReport(report));
  }).observe(document.body);
}

start();
