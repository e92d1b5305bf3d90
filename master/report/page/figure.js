// Drawings of trials, and plots with two axes.

const pathThrough = (points) =>
  points
    .map(([x, y, begins], i) => `${i && !begins ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`)
    .join("") + (points.length === 1 ? "h0" : "");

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

// The scale as the reader has changed it: `choice` may have `log` and `range`.
function chosenScale({ scale, values = [] }, { log = Boolean(scale.log), range }) {
  if (!scale.value || (!range && log === Boolean(scale.log))) return scale;
  const ends = range ?? [scale.value(0), scale.value(1)];
  if (!log) return linearScale(ends);
  const least = values.reduce((a, b) => (b > 0 ? Math.min(a, b) : a), Infinity);
  const lowest = ends[0] > 0 ? ends[0] : least < ends[1] ? least : ends[1] / 1000;
  return logScale([lowest, ends[1]]);
}

// The part of the segment between two places that lies in the unit square, or null.
function clip(from, to) {
  let [start, end] = [0, 1];
  for (const axis of [0, 1]) {
    const change = to[axis] - from[axis];
    if (Number.isNaN(change) || (change === 0 && !isShown(from[axis]))) return null;
    if (change === 0) continue;
    const [a, b] = [(-1e-6 - from[axis]) / change, (1 + 1e-6 - from[axis]) / change];
    [start, end] = [Math.max(start, Math.min(a, b)), Math.min(end, Math.max(a, b))];
  }
  const at = (share) => from.map((value, axis) => value + share * (to[axis] - value));
  return start <= end ? [at(start), at(end)] : null;
}

// A figure with two axes, each {title, scale} and optionally its `values`. The reader can drag to
// zoom in and make an axis logarithmic, which the viewer remembers under the axes' titles.
class Plot extends Figure {
  constructor(parent, height, x, y, viewer) {
    super(parent, height, `${y.title} by ${x.title}`, viewer);
    const choices = viewer.axesOf(`${y.title} by ${x.title}`);
    this.scales = [x, y].map((axis, i) => chosenScale(axis, choices[i]));
    this.drawAxes(x.title, y.title);
    this.offerZoom(choices, viewer);
    this.offerLogs(parent, choices, viewer);
  }

  offerLogs(parent, choices, viewer) {
    const button = (label, pressed, change) => {
      const click = () => (change(), viewer.redraw());
      return html("button", { "aria-pressed": pressed, click }, label);
    };
    const logs = this.scales.map(({ log = false, value }, i) =>
      value?.(1) > 0 ? button(`log ${"xy"[i]}`, log, () => (choices[i].log = !log)) : null,
    );
    const reset = () => choices.forEach((choice) => delete choice.range);
    const zoomed = choices.some((choice) => choice.range);
    parent.prepend(html("div", { class: "tools" }, zoomed ? button("zoom out", null, reset) : null, logs));
  }

  offerZoom(choices, viewer) {
    const box = svg("rect", { class: "selection" });
    const pointOf = (event) => {
      const { left, top } = this.node.getBoundingClientRect();
      const within = (value, low, high) => Math.max(low, Math.min(high, value));
      return [
        within(event.clientX - left, this.left, this.right),
        within(event.clientY - top, 10, this.bottom),
      ];
    };
    const placeOf = ([x, y]) =>
      [(x - this.left) / (this.right - this.left), (this.bottom - y) / (this.bottom - 10)];
    let start = null;
    const pointermove = (event) => {
      if (!start || event.buttons === 0) return box.remove();
      const [from, to] = [start, pointOf(event)];
      const [x, y] = from.map((value, i) => Math.min(value, to[i]));
      const [width, height] = from.map((value, i) => Math.abs(value - to[i]));
      this.node.append(fill(box, { x, y, width, height }, []));
    };
    const pointerup = (event) => {
      const [from, to] = [start, pointOf(event)];
      start = null;
      box.remove();
      const axes = [0, 1].filter((i) => from && this.scales[i].value && Math.abs(to[i] - from[i]) > 8);
      for (const i of axes) {
        const ends = [from, to].map((point) => this.scales[i].value(placeOf(point)[i]));
        choices[i].range = ends.sort((a, b) => a - b);
      }
      if (axes.length > 0) viewer.redraw();
    };
    const pointerdown = (event) => {
      start = pointOf(event);
      if (event.isTrusted) this.node.setPointerCapture(event.pointerId);
    };
    fill(this.node, { pointerdown, pointermove, pointerup }, []);
  }

  drawAxes(xTitle, yTitle) {
    const [x, y] = [xTitle, yTitle].map((title, i) => ({ title, scale: this.scales[i] }));
    const { height } = this;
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

  // From pairs of values, less what lies off the scales.
  mark(trial, pairs) {
    const places = pairs.map((pair) => pair.map((value, i) => this.scales[i].at(value)));
    const points = [];
    places.forEach((place, i) => {
      const part = clip(places[Math.max(0, i - 1)], place);
      if (!part) return;
      const [from, to] = part.map(([x, y]) =>
        [this.left + (this.right - this.left) * x, this.bottom - (this.bottom - 10) * y]);
      const joins = points.length > 0 && places[i - 1].every(isShown);
      if (i > 0 && !joins) points.push([...from, "begins"]);
      points.push(to);
    });
    return { trial, points };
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
