// A canvas whose horizontal axis is the timeline's. Its tooltip is for a pointer's place, or for what the keys have chosen.
class Chart {
  constructor(timeline, id) {
    this.timeline = timeline;
    this.canvas = byId(id);
    timeline.charts.push(this);
    this.listenToPointers();
    this.listenToKeys();
  }

  listenToPointers() {
    const { canvas, timeline } = this;
    let dragged = null;
    const point = (event) => this.point({ clientX: event.clientX, clientY: event.clientY, scrolled: scrollY, isTouch: event.pointerType === "touch" });
    canvas.addEventListener("wheel", (event) => {
      const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (!sideways && !event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      if (sideways) timeline.pan(event.deltaX / this.width);
      else timeline.zoom(Math.exp(Math.max(-50, Math.min(50, event.deltaY)) / 100), (event.offsetX - this.gutter) / this.width);
    }, { passive: false });
    canvas.onpointerdown = (event) => {
      dragged = event.clientX;
      canvas.setPointerCapture(event.pointerId);
      point(event);
    };
    canvas.onpointerup = () => { dragged = null; };
    canvas.onpointercancel = () => { dragged = null; this.hideTip(); };
    // A finger leaves as soon as it has tapped.
    canvas.onpointerleave = (event) => { if (event.pointerType !== "touch" && this.pointer) this.hideTip(); };
    canvas.onpointermove = (event) => {
      point(event);
      if (dragged === null) return;
      timeline.pan((dragged - event.clientX) / this.width);
      dragged = event.clientX;
    };
    canvas.ondblclick = (event) => {
      const span = this.spanAt(event.offsetX, event.offsetY);
      if (span >= 0) timeline.show(timeline.start[span] - timeline.length[span] / 20, timeline.length[span] * 1.1);
    };
  }

  listenToKeys() {
    const { canvas, timeline } = this;
    const choose = (across, down) => {
      this.step(across, down);
      [this.pointer, timeline.pointed] = [null, this];
      timeline.redraw();
    };
    canvas.onfocus = () => { if (canvas.matches(":focus-visible")) choose(0, 0); };
    canvas.onblur = () => { if (timeline.pointed === this && !this.pointer) this.hideTip(); };
    canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
      const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      const chosen = timeline.pointed === this && !this.pointer && this.chosenTip();
      if (factor) timeline.zoom(factor, chosen ? (chosen.x - this.gutter) / this.width : 0.5);
      else if (move && event.shiftKey) timeline.pan(move[0] / 5);
      else if (move) choose(...move);
      else if (event.key === "Escape") this.hideTip();
      else return;
      event.preventDefault();
    };
  }

  get isNarrow() { return this.canvas.clientWidth < 600; }
  get gutter() { return this.isNarrow ? 72 : 150; }
  get width() { return Math.max(1, this.canvas.clientWidth - this.gutter); }
  spanAt() { return -1; }
  step() {}
  chosenTip() { return null; }

  tipAt(x, y) {
    const span = this.spanAt(x, y);
    return span < 0 ? "" : this.timeline.describe(span);
  }

  // None if the span is out of view.
  tipOfSpan(span, y) {
    const { start, length } = this.timeline;
    const [left, right] = [Math.max(this.gutter, this.xOf(start[span])), Math.min(this.gutter + this.width, this.xOf(start[span] + length[span]))];
    return left <= right + 1 ? { x: (left + right) / 2, y, text: this.timeline.describe(span) } : null;
  }

  point(pointer) {
    [this.pointer, this.timeline.pointed] = [pointer, this];
    this.showTip();
  }

  hideTip() {
    this.timeline.pointed = null;
    byId("tip").hidden = byId("cursor").hidden = true;
  }

  pointedTip(box) {
    const { clientX, clientY, scrolled, isTouch } = this.pointer;
    const [x, y] = [clientX - box.left, clientY - box.top + (isTouch ? scrolled - scrollY : 0)];
    // A finger covers more than a pixel.
    const near = isTouch ? [0, 2, -2, 4, -4, 6, -6, 8, -8] : [0];
    const tips = near.flatMap((down) => near.map((across) => this.tipAt(x + across, y + down)));
    return y >= 0 && y < box.height ? { x, y, text: tips.find(Boolean) } : null;
  }

  showTip() {
    const [tip, cursor, box] = [byId("tip"), byId("cursor"), this.canvas.getBoundingClientRect()];
    const shown = this.pointer ? this.pointedTip(box) : this.chosenTip();
    const [x, y] = [box.left + shown?.x, box.top + shown?.y];
    const { clientWidth, clientHeight } = document.documentElement;
    tip.hidden = !shown?.text || y < 0 || y > clientHeight;
    cursor.hidden = tip.hidden || (this.pointer && !this.pointer.isTouch);
    if (tip.hidden) return;
    if (tip.textContent !== shown.text) tip.textContent = shown.text;
    tip.style.left = "0";
    const fitsBelow = y + 16 + tip.offsetHeight <= clientHeight - 4;
    tip.style.top = `${Math.max(4, fitsBelow ? y + 16 : y - 16 - tip.offsetHeight)}px`;
    tip.style.left = `${Math.max(4, Math.min(x + 12, clientWidth - tip.offsetWidth - 4))}px`;
    Object.assign(cursor.style, { left: `${x}px`, top: `${y}px` });
  }

  // Clears the canvas, and returns its context, which counts in CSS pixels.
  begin(height) {
    this.canvas.style.height = `${height}px`;
    this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const context = this.canvas.getContext("2d");
    const style = getComputedStyle(this.canvas);
    [this.faint, this.line] = ["--faint", "--line"].map((name) => style.getPropertyValue(name));
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
    context.fillStyle = this.faint;
    return context;
  }

  // Writes the first of the texts that fits the gutter, or else the last.
  label(context, texts, y) {
    const fits = (text) => context.measureText(text).width <= this.gutter - 6;
    context.fillStyle = this.faint;
    context.fillText(texts.find(fits) ?? texts.at(-1), 0, y, this.gutter - 6);
  }

  get scale() { return this.width / this.timeline.span; }
  xOf(time) { return this.gutter + (time - this.timeline.from) * this.scale; }
  timeOf(x) { return this.timeline.from + (x - this.gutter) / this.scale; }
}

// The least round number that is at least `least`.
const roundStep = (least) => [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((one) => one >= least);

class Axis extends Chart {
  draw() {
    const context = this.begin(20);
    const { from, span } = this.timeline;
    const widest = context.measureText(this.timeline.format(from + span, span / 10)).width;
    const step = roundStep(span * Math.max(this.isNarrow ? 60 : 110, widest + 12) / this.width);
    this.label(context, [this.timeline.timed ? "time" : "order"], 11);
    for (let tick = Math.ceil(from / step); tick * step <= from + span; tick++) {
      const [x, text] = [this.xOf(tick * step), this.timeline.format(tick * step, step)];
      context.fillRect(x, 4, 1, 16);
      if (x + 4 + context.measureText(text).width <= this.gutter + this.width) context.fillText(text, x + 4, 11);
    }
  }
}
