// Elements, scales and axes. Users' text only ever enters the page as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null));
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function formatValue(value, digits = 5) {
  if (typeof value !== "number") return value === null ? "" : String(value);
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e9) return String(value);
  const rounded = Number(value.toPrecision(digits));
  return size < 1e-3 || size >= 1e6 ? rounded.toExponential() : String(rounded);
}

const formatCount = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function timeUnit(seconds) {
  if (seconds > 3 * 3600) return { name: "hours", size: 3600 };
  return seconds > 180 ? { name: "minutes", size: 60 } : { name: "seconds", size: 1 };
}

// At most `limit` items, evenly spread.
function thin(items, limit) {
  const stride = Math.ceil(items.length / limit);
  return items.filter((_, i) => i % stride === 0);
}

const isShown = (place) => place > -1e-6 && place < 1 + 1e-6;

// A scale maps values onto [0, 1] with `at`, which is NaN for what it cannot show, and proposes
// about `count` values to label with `ticks`.
function linearScale(values) {
  let low = values.reduce((a, b) => Math.min(a, b), Infinity);
  let high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  if (low > high) [low, high] = [0, 1];
  if (high - low <= Math.abs(low) * 1e-12) {
    const room = Math.abs(low) / 10 || 1;
    [low, high] = [low - room, high + room];
  }
  return {
    low,
    high,
    at: (value) => (typeof value === "number" ? (value - low) / (high - low) : NaN),
    ticks(count) {
      const rough = (high - low) / count;
      const power = 10 ** Math.floor(Math.log10(rough));
      const step = power * ([1, 2, 5].find((factor) => factor * power * 1.3 >= rough) ?? 10);
      const first = Math.ceil(low / step);
      const length = Math.floor(high / step + 1e-9) - first + 1;
      return Array.from({ length }, (_, i) => (first + i) * step);
    },
  };
}

function logScale(values) {
  const exponents = linearScale(values.filter((value) => value > 0).map(Math.log10));
  return {
    at: (value) => (value > 0 ? exponents.at(Math.log10(value)) : NaN),
    ticks(count) {
      const { low, high } = exponents;
      if (high - low < 1) return linearScale([10 ** low, 10 ** high]).ticks(count);
      const factors = 2 * (high - low) < count || high - low < 2 ? [1, 3] : [1];
      const length = Math.floor(high + 1e-9) - Math.floor(low) + 1;
      const ticks = Array.from({ length }, (_, i) => 10 ** (Math.floor(low) + i))
        .flatMap((power) => factors.map((factor) => factor * power))
        .filter((value) => isShown(this.at(value)));
      return thin(ticks, count + 1);
    },
  };
}

function choiceScale(choices) {
  const places = new Map(choices.map((choice, i) => [choice, (i + 0.5) / choices.length]));
  return { at: (value) => places.get(value) ?? NaN, ticks: (count) => thin(choices, 2 * count) };
}

// Logarithmic for values that span orders of magnitude. Otherwise a few wild values, such as those
// of trials that diverged, are left off the scale unless they are among `kept`.
function metricScale(values, kept = []) {
  const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
  const quantile = (share) => sorted[Math.round(share * (sorted.length - 1))];
  const certain = kept.filter((value) => value !== null);
  if (sorted[0] > 0 && quantile(0.9) > 30 * quantile(0.1) && certain.every((value) => value > 0)) {
    return logScale([...sorted, ...certain]);
  }
  const [low, high] = [quantile(0.1), quantile(0.9)];
  const reach = 3 * (high - low) || Infinity;
  const tame = sorted.filter((value) => value >= low - reach && value <= high + reach);
  return linearScale([...tame, ...certain]);
}

const pathThrough = (points) =>
  points.map(([x, y], i) => `${i ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`).join("") +
  (points.length === 1 ? "h0" : "");

function distanceToSegment(x, y, [x1, y1], [x2, y2]) {
  const along = ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2);
  const share = Math.max(0, Math.min(1, along || 0));
  return Math.hypot(x - x1 - share * (x2 - x1), y - y1 - share * (y2 - y1));
}

// A drawing whose marks each belong to a trial. Many marks share one path, and hovering searches
// them, so that the page stays light with very many trials.
class Figure {
  constructor(parent, height, label, viewer) {
    this.width = parent.clientWidth;
    this.height = height;
    this.marks = [];
    this.node = svg("svg", { width: this.width, height, role: "img", "aria-label": label });
    parent.append(this.node);
    const highlight = svg("path", { class: "hovered" });
    const hover = (event) => {
      const mark = this.nearest(event);
      highlight.setAttribute("d", mark ? pathThrough(mark.points) : "");
      highlight.setAttribute("stroke-width", mark?.points.length === 1 ? 11 : 2.5);
      this.node.append(highlight);
      viewer.show(mark?.trial, event);
    };
    const click = (event) => viewer.choose(this.nearest(event)?.trial);
    fill(this.node, { pointermove: hover, pointerleave: hover, click }, []);
  }

  nearest(event) {
    if (event.type === "pointerleave") return null;
    const box = this.node.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    let found = null;
    let reach = 14;
    for (const mark of this.marks) {
      mark.points.forEach((point, i) => {
        const distance = distanceToSegment(x, y, point, mark.points[i + 1] ?? point);
        if (distance <= reach) [found, reach] = [mark, distance];
      });
    }
    return found;
  }

  path(d, kind, width = 1, opacity = 1) {
    this.node.append(svg("path", { d, class: kind, "stroke-width": width, opacity }));
  }

  text(x, y, anchor, content, attributes = {}) {
    this.node.append(svg("text", { x, y, "text-anchor": anchor, ...attributes }, content));
  }

  // Each mark is {trial, points}: a dot if it has one point, and else a line. Overlap shows only
  // between paths, so the marks are dealt out among several.
  draw(marks, kind, width, opacity = 1) {
    const drawn = marks.filter((mark) => mark.points.length > 0);
    const paths = Array(Math.min(drawn.length, opacity < 1 ? 40 : 1)).fill("");
    drawn.forEach((mark, i) => {
      paths[i % paths.length] += pathThrough(mark.points);
      if (mark.trial) this.marks.push(mark);
    });
    for (const d of paths) this.path(d, kind, width, opacity);
  }
}

// A figure with two axes, each {title, scale}.
class Plot extends Figure {
  constructor(parent, height, x, y, viewer) {
    super(parent, height, `${y.title} by ${x.title}`, viewer);
    this.scales = [x.scale, y.scale];
    this.offScale = 0;
    const labels = y.scale.ticks(5).map((value) => [value, formatValue(value, 8)]);
    this.left = 30 + 6.5 * Math.max(3, ...labels.map(([, text]) => text.length));
    this.right = this.width - 12;
    this.bottom = height - 42;
    for (const [value, text] of labels) {
      this.path(`M${this.left - 6} ${this.y(value)}H${this.right + 6}`, "grid");
      this.text(this.left - 11, this.y(value) + 4, "end", text);
    }
    const ticks = x.scale.ticks(Math.max(3, Math.floor(this.width / 95)));
    const room = Math.max(6, Math.floor((this.right - this.left) / ticks.length / 6));
    for (const value of ticks) {
      this.path(`M${this.x(value)} ${this.bottom + 6}v4`, "quiet");
      this.text(this.x(value), this.bottom + 22, "middle", shorten(formatValue(value, 8), room));
    }
    const middle = (this.left + this.right) / 2;
    this.text(middle, height - 3, "middle", shorten(x.title, 40), { class: "title" });
    const turned = { class: "title", transform: "rotate(-90)" };
    this.text(-this.bottom / 2, 9, "middle", shorten(y.title, height / 8), turned);
  }

  x(value) {
    return this.left + (this.right - this.left) * this.scales[0].at(value);
  }

  y(value) {
    return this.bottom - (this.bottom - 10) * this.scales[1].at(value);
  }

  // From pairs of values, less those that lie off the scales.
  mark(trial, pairs) {
    const shown = pairs.filter((pair) => pair.every((v, i) => isShown(this.scales[i].at(v))));
    return { trial, points: shown.map(([x, y]) => [this.x(x), this.y(y)]) };
  }

  dots(trials, pairOf, kind, size, opacity) {
    const marks = trials.map((trial) => this.mark(trial, [pairOf(trial)]));
    this.draw(marks, kind, size, opacity);
    this.offScale += marks.filter((mark) => mark.points.length === 0).length;
  }

  line(pairs, kind, width = 2) {
    this.draw([this.mark(null, pairs)], kind, width);
  }

  // Holds each value until the next.
  steps(pairs, kind, width) {
    const corners = pairs.flatMap((pair, i) => (i ? [[pair[0], pairs[i - 1][1]], pair] : [pair]));
    this.line(corners, kind, width);
  }

  noteOffScale() {
    if (this.offScale === 0) return;
    this.text(this.right, this.height - 3, "end", `${formatCount(this.offScale)} off the scale`);
  }

  baseline(value) {
    if (!isShown(this.scales[1].at(value))) return;
    this.path(`M${this.left} ${this.y(value)}H${this.right}`, "baseline");
    this.text(this.right, this.y(value) - 5, "end", "baseline");
  }
}
