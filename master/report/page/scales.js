// Elements and scales. Users' text only ever enters the page as text nodes.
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
// about `count` values to label with `ticks`. One of numbers also has the inverse, `value`.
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
    value: (place) => low + place * (high - low),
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
    log: true,
    at: (value) => (value > 0 ? exponents.at(Math.log10(value)) : NaN),
    value: (place) => 10 ** exponents.value(place),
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
