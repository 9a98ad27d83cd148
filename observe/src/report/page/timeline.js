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
      return { call: CALL_COLOR, function: FUNCTION_COLOR, builtin: STATE_COLORS.get(name) }[data.kinds[number]] ?? own;
    });
    this.lane = new Uint32Array(this.start.length);
    data.rows.reduce((first, [lane, , count]) => (this.lane.fill(lane, first, first + count), first + count), 0);
    this.ranks = [...new Set(data.lanes.map(([rank]) => rank))].sort((a, b) => a - b);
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
    this.pointed?.showTip();
  }

  rankOf(span) { return this.lanes[this.lane[span]][0]; }

  // The middle of the part of a span that is in view, after moving the view there if need be.
  reveal(span) {
    const [start, end] = [this.start[span], this.start[span] + this.length[span]];
    if (end < this.from || start > this.from + this.span) this.show(start - this.span / 2, this.span);
    return (Math.max(start, this.from) + Math.min(end, this.from + this.span)) / 2;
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
    if (this.ranks.length > 1) lines.push(`rank ${this.rankOf(span)}`);
    if (this.object[span] !== NO_OBJECT) lines.push(this.objects[this.object[span]][1]);
    const isRequest = this.flavor[span] !== NO_LABEL;
    if (this.bytes[span]) lines.push(formatBytes(this.bytes[span]) + (isRequest ? ` at ${formatCount(this.address[span])}` : ""));
    if (isRequest) lines.push([this.flavors[this.flavor[span]], this.causes[this.cause[span]]].filter(Boolean).join(", "));
    return lines.join("\n");
  }
}
