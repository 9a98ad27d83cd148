const GUTTER = 150;
const ROW = 17;
const LANE_GAP = 7;
const NO_OBJECT = 0xffffffff;
const NO_LABEL = 0xff;

// The spans, and the stretch of time that all charts show.
class Timeline {
  constructor(data, timed) {
    Object.assign(this, data, { timed });
    const types = {
      start: Float64Array, length: Float32Array, name: Uint32Array, object: Uint32Array,
      bytes: Float32Array, address: Float64Array, flavor: Uint8Array, cause: Uint8Array, change: Uint8Array,
    };
    for (const [column, Type] of Object.entries(types)) this[column] = decodeColumn(data[column], Type);
    this.colors = data.names.map((name, number) => {
      const own = `hsl(${(number * 137 + 200) % 360} 30% 62%)`;
      return { call: CALL_COLOR, builtin: STATE_COLORS.get(name) }[data.kinds[number]] ?? own;
    });
    this.duration = Math.max(data.duration, 1e-9);
    this.charts = [];
    this.show(0, this.duration);
  }

  show(from, span) {
    this.span = Math.min(this.duration, Math.max(span, 1e-8, this.duration * 1e-10));
    this.from = Math.max(0, Math.min(from, this.duration - this.span));
    this.frame ||= requestAnimationFrame(() => { this.frame = 0; this.draw(); });
  }

  redraw() { this.show(this.from, this.span); }
  zoom(factor, about = 0.5) { this.show(this.from + about * this.span * (1 - factor), this.span * factor); }
  pan(share) { this.show(this.from + share * this.span, this.span); }
  format(time, step) { return this.timed ? formatSeconds(time, step) : `request ${+time.toFixed(2)}`; }

  draw() {
    const step = this.span / 100;
    byId("range").textContent = `${this.format(this.from, step)} to ${this.format(this.from + this.span, step)}`;
    this.charts.forEach((chart) => chart.draw());
  }

  // The first span from `low` up to `high`, all of one row, that ends at or after `time`.
  firstEnding(low, high, time) {
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.start[middle] + this.length[middle] < time) low = middle + 1; else high = middle;
    }
    return low;
  }

  describe(span) {
    const lines = [this.names[this.name[span]] + (this.timed ? `, ${formatSeconds(this.length[span])}` : "")];
    if (this.object[span] !== NO_OBJECT) lines.push(this.objects[this.object[span]][1]);
    const isRequest = this.flavor[span] !== NO_LABEL;
    if (this.bytes[span]) lines.push(formatBytes(this.bytes[span]) + (isRequest ? ` at ${formatCount(this.address[span])}` : ""));
    if (isRequest) lines.push([this.flavors[this.flavor[span]], this.causes[this.cause[span]]].filter(Boolean).join(", "));
    return lines.join("\n");
  }
}

// A canvas whose horizontal axis is the timeline's.
class Chart {
  constructor(timeline, id) {
    this.timeline = timeline;
    this.canvas = byId(id);
    timeline.charts.push(this);
    const { canvas } = this;
    let dragged = null;
    canvas.addEventListener("wheel", (event) => {
      const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (!sideways && !event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      if (sideways) timeline.pan(event.deltaX / this.width);
      else timeline.zoom(Math.exp(Math.max(-50, Math.min(50, event.deltaY)) / 100), (event.offsetX - GUTTER) / this.width);
    }, { passive: false });
    canvas.onpointerdown = (event) => { dragged = event.clientX; canvas.setPointerCapture(event.pointerId); };
    canvas.onpointerup = canvas.onpointercancel = () => { dragged = null; };
    canvas.onpointerleave = () => { byId("tip").hidden = true; };
    canvas.onpointermove = (event) => {
      if (dragged === null) return this.showTip(event);
      timeline.pan((dragged - event.clientX) / this.width);
      dragged = event.clientX;
    };
    canvas.ondblclick = (event) => {
      const span = this.spanAt(event.offsetX, event.offsetY);
      if (span >= 0) timeline.show(timeline.start[span] - timeline.length[span] / 20, timeline.length[span] * 1.1);
    };
    canvas.onkeydown = (event) => {
      const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
      const share = { ArrowLeft: -0.2, ArrowRight: 0.2 }[event.key];
      if (factor) timeline.zoom(factor); else if (share) timeline.pan(share);
    };
  }

  get width() { return Math.max(1, this.canvas.clientWidth - GUTTER); }
  spanAt() { return -1; }

  tipAt(x, y) {
    const span = this.spanAt(x, y);
    return span < 0 ? "" : this.timeline.describe(span);
  }

  showTip(event) {
    const tip = byId("tip");
    tip.textContent = this.tipAt(event.offsetX, event.offsetY);
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${event.clientY + 16}px`;
  }

  // Clears the canvas, and returns its context, which counts in CSS pixels.
  begin(height) {
    this.canvas.style.height = `${height}px`;
    this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const context = this.canvas.getContext("2d");
    const style = getComputedStyle(this.canvas);
    [this.faint, this.line] = ["--faint", "--line"].map((name) => style.getPropertyValue(name));
    this.scale = this.width / this.timeline.span;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
    context.fillStyle = this.faint;
    return context;
  }

  xOf(time) { return GUTTER + (time - this.timeline.from) * this.scale; }
  timeOf(x) { return this.timeline.from + (x - GUTTER) / this.scale; }
}

class Axis extends Chart {
  draw() {
    const context = this.begin(20);
    const { from, span } = this.timeline;
    const least = span * 110 / this.width;
    const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((one) => one >= least);
    for (let tick = Math.ceil(from / step); tick * step <= from + span; tick++) {
      context.fillRect(this.xOf(tick * step), 4, 1, 16);
      context.fillText(this.timeline.format(tick * step, step), this.xOf(tick * step) + 4, 11);
    }
  }
}

// One band for each thread, with a row for each depth of nesting.
class Lanes extends Chart {
  constructor(timeline) {
    super(timeline, "timeline");
    this.lanes = timeline.lanes.map(([rank, thread, title]) => ({ rank, thread, title, depths: 1, rows: [] }));
    let first = 0;
    for (const [number, depth, count] of timeline.rows) {
      const lane = this.lanes[number];
      lane.rows.push({ depth, first, end: first += count });
      lane.depths = Math.max(lane.depths, depth + 1);
    }
    this.hasRanks = this.lanes.some((lane) => lane.rank !== this.lanes[0].rank);
    this.height = 0;
    for (const lane of [...this.lanes].sort((a, b) => a.rank - b.rank || a.thread - b.thread)) {
      lane.top = this.height + LANE_GAP / 2;
      this.height += lane.depths * ROW + LANE_GAP;
    }
    this.shownHeight = Math.min(this.height, 440);
    byId("filler").style.height = `${this.height - this.shownHeight}px`;
    byId("lanes").onscroll = () => timeline.redraw();
  }

  draw() {
    const context = this.begin(this.shownHeight);
    const scrolled = byId("lanes").scrollTop;
    context.translate(0, -scrolled);
    for (const lane of this.lanes) {
      if (lane.top > scrolled + this.shownHeight || lane.top + lane.depths * ROW < scrolled) continue;
      context.fillStyle = this.line;
      context.fillRect(0, lane.top - LANE_GAP / 2, GUTTER + this.width, 1);
      context.fillStyle = this.faint;
      context.fillText((this.hasRanks ? `rank ${lane.rank}, ` : "") + lane.title, 0, lane.top + ROW / 2, GUTTER - 8);
      lane.rows.forEach((row) => this.drawRow(context, row, lane.top + row.depth * ROW));
    }
    this.drawPoints(context);
  }

  // Draws at most one span for each pixel, so the cost does not grow with the trace.
  drawRow(context, { first, end }, top) {
    const { timeline } = this;
    const right = GUTTER + this.width;
    for (let x = GUTTER, span = first; x < right; span++) {
      span = timeline.firstEnding(span, end, this.timeOf(x));
      const left = span < end ? Math.max(x, Math.floor(this.xOf(timeline.start[span]))) : right;
      if (left >= right) return;
      // Of what starts in this pixel, the last may be a long state.
      const last = timeline.firstEnding(span, end, this.timeOf(left + 2));
      if (last < end && this.xOf(timeline.start[last]) < left + 1) span = last;
      x = Math.min(right, Math.max(left + 1, Math.round(this.xOf(timeline.start[span] + timeline.length[span]))));
      const width = x - left;
      context.fillStyle = timeline.colors[timeline.name[span]];
      context.fillRect(left, top, width > 4 ? width - 0.5 : width, ROW - 1);
      if (width > 36) {
        context.fillStyle = "#10151b";
        context.fillText(timeline.names[timeline.name[span]].slice(0, (width - 6) / 6), left + 3, top + ROW / 2, width - 6);
      }
    }
  }

  drawPoints(context) {
    const { from, span, marks, messages, colors } = this.timeline;
    const drawn = new Set();
    const isNew = (...key) => drawn.size < drawn.add(key.join()).size;
    context.beginPath();
    context.rect(GUTTER, 0, this.width, this.height);
    context.clip();
    for (const [time, lane, name] of marks) {
      if (time < from || time > from + span || !isNew(Math.round(this.xOf(time)), lane)) continue;
      context.fillStyle = colors[name];
      context.fillRect(this.xOf(time) - 1, this.lanes[lane].top - 3, 3, 6);
    }
    context.beginPath();
    for (const [sent, sender, received, receiver] of messages) {
      if (received < from || sent > from + span || !isNew(Math.round(this.xOf(sent) / 4), sender, receiver)) continue;
      context.moveTo(this.xOf(sent), this.lanes[sender].top + ROW / 2);
      context.lineTo(this.xOf(received), this.lanes[receiver].top + ROW / 2);
    }
    context.strokeStyle = this.faint;
    context.stroke();
  }

  spanAt(x, y) {
    const depthIn = (lane) => Math.floor((y + byId("lanes").scrollTop - lane.top) / ROW);
    const row = this.lanes.flatMap((lane) => lane.rows.filter(({ depth }) => depth === depthIn(lane)))[0];
    if (!row || x < GUTTER) return -1;
    const span = this.timeline.firstEnding(row.first, row.end, this.timeOf(x - 1));
    return span < row.end && this.timeline.start[span] <= this.timeOf(x + 1) ? span : -1;
  }
}

// Each read and write of one file as a box of its time and its addresses.
class Offsets extends Chart {
  static HEIGHT = 190;

  constructor(timeline, requestsByFile) {
    super(timeline, "offsets");
    this.pixels = new Uint32Array(new Uint8Array(FLAVOR_COLORS.flatMap((color) =>
      [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16)).concat(255))).buffer);
    const files = [...requestsByFile.keys()].sort((a, b) => requestsByFile.get(b).length - requestsByFile.get(a).length);
    for (const file of files) byId("file").add(new Option(timeline.files[file], file));
    byId("file").onchange = () => {
      this.requests = requestsByFile.get(+byId("file").value);
      timeline.redraw();
    };
    byId("file").onchange();
  }

  draw() {
    const { start, length, address, bytes, flavor, from, span } = this.timeline;
    const context = this.begin(Offsets.HEIGHT);
    const [width, height] = [this.width, Offsets.HEIGHT];
    const visible = this.requests.filter((one) => start[one] <= from + span && start[one] + length[one] >= from);
    let [low, high] = [Infinity, 0];
    for (const one of visible) {
      low = Math.min(low, address[one]);
      high = Math.max(high, address[one] + bytes[one]);
    }
    // Which request each pixel shows, plus 1. Metadata is small, and so goes on top of raw data.
    const owners = this.owners = new Uint32Array(width * height);
    const [perByte, raw] = [(height - 3) / (high - low), this.timeline.flavors.indexOf("raw data")];
    for (const one of visible) {
      const left = Math.max(0, Math.min(width - 3, Math.floor((start[one] - from) * this.scale)));
      const right = Math.min(width, Math.max(left + 3, (start[one] + length[one] - from) * this.scale));
      const top = Math.floor((high - address[one] - bytes[one]) * perByte);
      const bottom = Math.min(height, top + Math.max(3, bytes[one] * perByte));
      for (let y = top; y < bottom; y++) {
        for (let at = y * width + left; at < y * width + right; at++) {
          if (owners[at] === 0 || flavor[one] !== raw) owners[at] = one + 1;
        }
      }
    }
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    for (let at = 0; at < owners.length; at++) if (owners[at]) pixels[at] = this.pixels[flavor[owners[at] - 1]];
    const layer = new OffscreenCanvas(width, height);
    layer.getContext("2d").putImageData(image, 0, 0);
    this.drawScale(context, low, high);
    context.imageSmoothingEnabled = false;
    context.drawImage(layer, GUTTER, 0);
  }

  drawScale(context, low, high) {
    context.textAlign = "right";
    for (const share of low < high ? [0, 0.25, 0.5, 0.75, 1] : []) {
      const y = (1 - share) * (Offsets.HEIGHT - 3) + 1;
      context.fillStyle = this.line;
      context.fillRect(GUTTER, y, this.width, 1);
      context.fillStyle = this.faint;
      context.fillText(formatBytes(low + share * (high - low)), GUTTER - 8, Math.min(Offsets.HEIGHT - 6, Math.max(6, y)));
    }
  }

  spanAt(x, y) {
    return x < GUTTER ? -1 : (this.owners?.[Math.floor(y) * this.width + Math.floor(x - GUTTER)] ?? 0) - 1;
  }
}
