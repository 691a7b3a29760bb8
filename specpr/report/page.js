"use strict";
// Zoom, and values under the pointer, for the charts of runs. The page reads without this script.
// A chart's paths hold its data as whole numbers, which data-raster turns into times and signals.
(() => {
  const HEADROOM = 2.5; // times the height of a peak that is shown beside a taller one
  const DRAG = 8; // pixels: a shorter movement is a click
  const LEAST_SCANS = 6;
  const charts = new Map();

  const make = (parent, tag, className, text = "") => {
    const element = parent.appendChild(document.createElement(tag));
    return Object.assign(element, { className, textContent: text });
  };

  // The corners of a path, with y upwards. A share goes out along its top and back along its foot.
  function corners(path) {
    const numbers = path.getAttribute("d").match(/-?\d+/g).map(Number);
    const points = [[numbers[0], -numbers[1]]];
    for (let n = 2; n < numbers.length; n += 2) {
      const [x, y] = points[points.length - 1];
      points.push([x + numbers[n], y - numbers[n + 1]]);
    }
    return points;
  }

  function valueAt(points, x) {
    const next = points.findIndex((point) => point[0] >= x);
    if (next < 1) return points[next ? points.length - 1 : 0][1];
    const [[x0, y0], [x1, y1]] = [points[next - 1], points[next]];
    return y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
  }

  function extent(points, left, right) {
    const inside = points.filter(([x]) => x > left && x < right).map(([, y]) => y);
    inside.push(valueAt(points, left), valueAt(points, right));
    return [Math.min, Math.max].map((pick) => inside.reduce((a, b) => pick(a, b)));
  }

  function shareOf(path) {
    const points = corners(path);
    const end = points.reduce((most, [x]) => Math.max(most, x), -Infinity);
    const turn = points.findIndex(([x]) => x === end) + 1;
    const [top, foot] = [points.slice(0, turn), points.slice(turn - 1).reverse()];
    const at = (x) => (x < top[0][0] || x > end ? 0 : valueAt(top, x) - valueAt(foot, x));
    const apex = top.reduce((a, b) => (at(b[0]) > at(a[0]) ? b : a))[0];
    return { path, name: path.textContent, start: top[0][0], end, apex, height: at(apex), at };
  }

  function roundUp(size) {
    const power = 10 ** Math.floor(Math.log10(size));
    return power * [1, 2, 5, 10].find((each) => each * power >= size);
  }

  function ticks(frame, side, low, high, count) {
    const step = roundUp((high - low) / count);
    for (let n = Math.ceil(low / step); n * step <= high; n++) {
      const tick = make(frame, "span", side === "left" ? "x" : "y", +(n * step).toPrecision(10));
      tick.style[side] = `${(100 * (n * step - low)) / (high - low)}%`;
    }
  }

  class RunChart {
    constructor(element) {
      [this.origin, this.xStep, this.yStep] = element.dataset.raster.split(" ").map(Number);
      [this.frame, this.strip] = element.querySelectorAll(".frame");
      for (const layer of ["raw", "baseline", "residual"]) {
        this[layer] = corners(element.querySelector(`.${layer}`));
      }
      this.shares = [...element.querySelectorAll(".share")].map(shareOf);
      this.shares.sort((a, b) => b.height - a.height);
      this.readout = element.querySelector("output");
      this.band = make(this.frame, "div", "band");
      this.last = this.raw[this.raw.length - 1][0];
      const [left, above, across, up] = this.frame.querySelector("svg").getAttribute("viewBox").split(" ").map(Number);
      this.view = { left, right: left + across, bottom: -above - up, top: -above };
    }

    static of(element) {
      if (!charts.has(element)) charts.set(element, new RunChart(element));
      return charts.get(element);
    }

    time = (x) => this.origin + x * this.xStep;

    // From left to right, at the height that the signal needs unless a bottom or a top is given.
    show(left, right, bottom, top) {
      const width = Math.min(Math.max(right - left, LEAST_SCANS), this.last);
      left = Math.max(0, Math.min((left + right - width) / 2, this.last - width));
      right = left + width;
      const ends = [...extent(this.raw, left, right), ...extent(this.baseline, left, right)];
      const [low, high] = [bottom ?? Math.min(...ends), Math.min(top ?? Infinity, Math.max(...ends))];
      const room = Math.max(high - low, 1);
      this.view = { left, right, bottom: low - 0.04 * room, top: low + 1.12 * room };
      const worst = Math.max(1, ...extent(this.residual, left, right).map(Math.abs));
      const reach = (1.2 * roundUp(worst * this.yStep)) / this.yStep;
      this.draw(this.frame, this.view.bottom, this.view.top, 5);
      this.draw(this.strip, -reach, reach, 3);
      ticks(this.strip, "left", this.time(left), this.time(right), this.frame.clientWidth < 400 ? 4 : 8);
      this.label();
    }

    draw(frame, bottom, top, count) {
      const { left, right } = this.view;
      frame.querySelector("svg").setAttribute("viewBox", [left, -top, right - left, top - bottom].join(" "));
      frame.querySelectorAll(".x, .y, .peak").forEach((old) => old.remove());
      ticks(frame, "bottom", bottom * this.yStep, top * this.yStep, count);
    }

    // The chosen peak is named first, then the tallest, as long as there is room.
    label() {
      const { left, right, bottom, top } = this.view;
      const chosen = (share) => share.path.classList.contains("chosen");
      const taken = [];
      for (const share of [...this.shares.filter(chosen), ...this.shares.filter((s) => !chosen(s))]) {
        const small = share.height < 0.02 * (top - bottom) && !chosen(share);
        if (share.apex < left || share.apex > right || small) continue;
        const label = make(this.frame, "span", "peak", share.name.replace(/^unknown /, ""));
        const margin = (50 * label.offsetWidth) / this.frame.clientWidth;
        const across = (100 * (share.apex - left)) / (right - left);
        label.style.setProperty("--hue", share.path.getAttribute("color"));
        label.style.left = `${Math.min(Math.max(across, margin), 100 - margin)}%`;
        label.style.bottom = `${Math.min((100 * (valueAt(this.raw, share.apex) - bottom)) / (top - bottom), 92)}%`;
        const box = label.getBoundingClientRect();
        const meets = (b) => b.left < box.right && box.left < b.right && b.top < box.bottom && box.top < b.bottom;
        if (taken.some(meets)) label.remove();
        else taken.push(box);
      }
    }

    showPeak(id, due) {
      this.shares.forEach(({ path }) => path.classList.toggle("chosen", path.dataset.peak === id));
      const share = this.shares.find(({ path }) => path.dataset.peak === id);
      if (share) {
        const margin = 0.5 * (share.end - share.start);
        const top = valueAt(this.raw, share.apex);
        const foot = Math.min(valueAt(this.baseline, share.apex), top - share.height);
        this.show(share.start - margin, share.end + margin, undefined, foot + HEADROOM * (top - foot));
      } else if (due) {
        this.show(...due.split(" ").map((time) => (time - this.origin) / this.xStep));
      }
    }

    // Where the pointer is, in the paths' numbers: at the nearest scan.
    place(event) {
      const box = this.frame.querySelector("svg").getBoundingClientRect();
      const { left, right, bottom, top } = this.view;
      const across = Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
      const y = top - ((top - bottom) * (event.clientY - box.top)) / box.height;
      return { x: Math.round(left + across * (right - left)), y, across, clientX: event.clientX, clientY: event.clientY };
    }

    read(to, from = to) {
      const decimals = (step) => Math.min(Math.max(Math.ceil(-Math.log10(step)), 0), 12);
      const signal = (y) => (y * this.yStep).toFixed(decimals(2 * this.yStep));
      const [raw, baseline, residual] = [this.raw, this.baseline, this.residual].map((p) => valueAt(p, to.x));
      const shares = this.shares.filter((share) => share.at(to.x)).map((share) => [share.name, share.at(to.x)]);
      const figures = [["raw", raw], ["baseline", baseline], ...shares, ["sum", raw - baseline - residual], ["residual", residual]];
      const time = this.time(to.x).toFixed(Math.max(decimals(this.xStep), 3));
      this.readout.textContent = [`time: ${time}`, ...figures.map(([name, y]) => `${name}: ${signal(y)}`)].join(" · ");
      this.band.style.left = `${100 * Math.min(to.across, from.across)}%`;
      this.band.style.width = `${100 * Math.abs(to.across - from.across)}%`;
    }

    // A drag zooms, also in height if it went up or down. A click chooses the peak that is there.
    release(from, to) {
      if (Math.abs(to.clientX - from.clientX) >= DRAG) {
        const boxed = Math.abs(to.clientY - from.clientY) >= 4 * DRAG;
        const heights = boxed ? [Math.min(from.y, to.y), Math.max(from.y, to.y)] : [];
        return this.show(Math.min(from.x, to.x), Math.max(from.x, to.x), ...heights);
      }
      const [share] = this.shares.filter((s) => s.at(to.x) > 0).sort((a, b) => b.at(to.x) - a.at(to.x));
      if (share) this.showPeak(share.path.dataset.peak);
    }

    move(start, end) {
      const { left, right } = this.view;
      this.show(left + start * (right - left), left + end * (right - left));
    }
  }

  // Each button's label, what it is for, and the new view's ends as shares of the present one.
  const BUTTONS = [
    ["+", "Zoom in", 0.25, 0.75],
    ["−", "Zoom out", -0.5, 1.5],
    ["‹", "Earlier", -0.4, 0.6],
    ["›", "Later", 0.4, 1.4],
    ["whole run", "Show the whole run", -1e9, 1e9],
  ];

  function enliven(element) {
    const tools = make(element, "div", "tools");
    for (const [label, title, ...ends] of BUTTONS) {
      const button = Object.assign(make(tools, "button", "", label), { title, ariaLabel: title });
      button.onclick = () => RunChart.of(element).move(...ends);
    }
    make(tools, "output", "", "Drag to zoom, or click a peak.");
    for (const frame of element.querySelectorAll(".frame")) {
      let from;
      const place = (event) => RunChart.of(element).place(event);
      frame.onpointerdown = (event) => {
        if (event.button) return;
        frame.setPointerCapture(event.pointerId);
        from = place(event);
      };
      frame.onpointermove = (event) => RunChart.of(element).read(place(event), from);
      frame.onpointercancel = () => (from = undefined);
      frame.onpointerup = (event) => {
        RunChart.of(element).read(place(event));
        if (from) RunChart.of(element).release(from, place(event));
        from = undefined;
      };
    }
  }

  // A link to a peak shows it in its run's chart, and marks its row.
  function follow() {
    const row = document.getElementById(location.hash.slice(1));
    const run = row?.id.startsWith("peak-") && row.closest(".run");
    if (!run) return;
    row.closest("details").open = true;
    RunChart.of(run.querySelector("[data-raster]")).showPeak(row.id, row.dataset.due);
    run.scrollIntoView();
  }

  document.documentElement.classList.add("live");
  document.querySelectorAll("[data-raster]").forEach(enliven);
  addEventListener("hashchange", follow);
  addEventListener("load", follow);
  // A second click on one link changes no address.
  addEventListener("click", ({ target }) => target.hash?.startsWith("#peak-") && setTimeout(follow));
  // Paper gets every run whole and every table, whatever was zoomed or folded on the screen.
  addEventListener("beforeprint", () => {
    charts.forEach((chart) => chart.showPeak() ?? chart.move(-1e9, 1e9));
    const closed = document.querySelectorAll("details.fold:not([open])");
    closed.forEach((fold) => (fold.open = true));
    addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
  });
})();
