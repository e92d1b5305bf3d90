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

const seen = {
  name: textOf("h1"),
  answer: textOf("#answer h2"),
  command: textOf("#command"),
  sections: textOf(".card:not(#answer) h2"),
  failures: textOf("#failures pre"),
  hover: hoverOverBest(),
  last: sortByTrialDescending(),
};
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
