// Appended to a watched report: sorts its trials, scrolls to them, and goes on logging what it sees.
"use strict";

const firstTrial = () => document.querySelector("#trials tbody td").textContent;
const tableTop = () => document.querySelector("#trials").getBoundingClientRect().top;

for (let click = 0; click < 2; click++) document.querySelector("#trials th button").click();
document.querySelector("#trials").scrollIntoView();
scrollBy(0, 5);
const placed = tableTop();
setInterval(() => {
  const isInPlace = scrollY > 0 && Math.abs(tableTop() - placed) < 2;
  console.log(`top row ${firstTrial()}, in place ${isInPlace}`);
}, 200);
