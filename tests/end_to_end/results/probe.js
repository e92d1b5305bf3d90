// Appended to a report in a frame: uses it as a reader would, and posts what it saw to the parent,
// as lines of "PAGE KEY: VALUE".
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const textOf = (selector) => all(selector).map((node) => node.textContent).join("|");

function hoverOverBest() {
  const path = document.querySelector("#charts svg path.leading");
  if (!path) return "nothing to hover over";
  const box = path.ownerSVGElement.getBoundingClientRect();
  const { x, y } = path.getPointAtLength(0);
  const where = { clientX: box.left + x, clientY: box.top + y };
  path.ownerSVGElement.dispatchEvent(new PointerEvent("pointermove", where));
  return textOf("#tooltip:not([hidden]) b");
}

function sortByTrialDescending() {
  for (let click = 0; click < 2; click++) document.querySelector("#trials th button")?.click();
  return textOf("#trials tbody tr:first-child td:first-child");
}

// Drags across the middle of the first plot, and makes its vertical axis logarithmic.
function zoom() {
  const ticks = () => textOf(":is(#compared, #charts) .card:first-child svg text");
  const plot = document.querySelector("#compared svg, #charts svg");
  if (!plot) return "nothing to zoom";
  const { left, top, width, height } = plot.getBoundingClientRect();
  const whole = ticks();
  for (const [type, share] of [["pointerdown", 0.3], ["pointerup", 0.7]]) {
    const where = { clientX: left + share * width, clientY: top + share * height };
    plot.dispatchEvent(new PointerEvent(type, where));
  }
  const zoomed = ticks();
  const press = (label) => all(".tools button").find((b) => b.textContent === label)?.click();
  press("zoom out");
  const restored = ticks();
  const pressed = () => all(".tools [aria-pressed=true]").length;
  const logs = pressed();
  press("log y");
  return [zoomed !== whole, restored === whole, pressed() !== logs].join();
}

const seen = {
  name: textOf("h1"),
  answer: textOf("#answer h2"),
  command: textOf("#command"),
  sections: textOf(".card:not(#answer) h2"),
  failures: textOf("#failures pre"),
  hover: hoverOverBest(),
  last: sortByTrialDescending(),
};
seen.zoom = zoom();
seen.space = textOf("#space td");
seen.confirmed = textOf("#confirmed");
all("#comparison tbody tr").at(-1)?.click();
seen.opened = textOf("h1");
all("nav button").at(-1)?.click();
seen.switched = textOf("nav [aria-pressed=true]");
seen.sound = [
  all("svg").every((node) => !/NaN|Infinity|undefined/.test(node.innerHTML)),
  !/NaN|undefined|null|\[object/.test(document.querySelector("main").innerText),
  all("img").length === 0 && !window.injected,
  all("*").length < 5000,
  document.documentElement.scrollWidth <= innerWidth,
  performance.getEntriesByType("resource").length === 0,
].join();
const lines = Object.entries(seen).map(([key, value]) => `${window.name} ${key}: ${value}\n`);
parent.postMessage(lines.join(""), "*");
