// One band for each thread, with a row for each depth of nesting.
class Lanes extends Chart {
  constructor(timeline) {
    super(timeline, "timeline");
    this.lanes = timeline.lanes.map(([rank, thread, title]) => ({ rank, thread, title, depths: 1, rows: [] }));
    let first = 0;
    for (const [number, depth, count] of timeline.rows) {
      const lane = this.lanes[number];
      lane.rows.push({ lane, depth, first, end: first += count });
      lane.depths = Math.max(lane.depths, depth + 1);
    }
    this.hasRanks = this.lanes.some((lane) => lane.rank !== this.lanes[0].rank);
    this.height = 0;
    for (const lane of [...this.lanes].sort((a, b) => a.rank - b.rank || a.thread - b.thread)) {
      lane.top = this.height + LANE_GAP / 2;
      this.height += lane.depths * ROW + LANE_GAP;
    }
    this.rows = this.lanes.flatMap((lane) => lane.rows).sort((a, b) => a.lane.top - b.lane.top || a.depth - b.depth);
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
      context.fillRect(0, lane.top - LANE_GAP / 2, this.gutter + this.width, 1);
      const [rank, short] = this.hasRanks ? [`rank ${lane.rank}, `, `r${lane.rank} `] : ["", ""];
      const bare = `thread ${lane.thread}`;
      const alone = this.hasRanks && lane.thread === 0 ? [`rank ${lane.rank}`] : [];
      this.label(context, [rank + lane.title, rank + bare, ...alone, `${short}t${lane.thread}`], lane.top + ROW / 2);
      lane.rows.forEach((row) => this.drawRow(context, row, lane.top + row.depth * ROW));
    }
    this.drawPoints(context);
  }

  // Draws at most one span for each pixel, so the cost does not grow with the trace.
  drawRow(context, { first, end }, top) {
    const { timeline } = this;
    const right = this.gutter + this.width;
    for (let x = this.gutter, span = first; x < right; span++) {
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
        context.fillText(shortened(context, timeline.names[timeline.name[span]], width - 6), left + 3, top + ROW / 2);
      }
    }
  }

  drawPoints(context) {
    const { from, span, marks, messages, colors } = this.timeline;
    const drawn = new Set();
    const isNew = (...key) => drawn.size < drawn.add(key.join()).size;
    context.beginPath();
    context.rect(this.gutter, 0, this.width, this.height);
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

  step(across, down) {
    const { timeline, rows } = this;
    if (rows.length === 0) return;
    const time = this.chosen === undefined || !this.chosenTip() ? timeline.from : timeline.start[this.chosen];
    this.row = clamp((this.row ?? 0) + down, 0, rows.length - 1);
    const { first, end, lane, depth } = rows[this.row];
    const isKept = down === 0 && this.chosen !== undefined && this.chosenTip();
    this.chosen = clamp(isKept ? this.chosen + across : timeline.firstEnding(first, end, time), first, end - 1);
    timeline.reveal(this.chosen);
    const [box, top] = [byId("lanes"), lane.top + depth * ROW];
    box.scrollTop = clamp(box.scrollTop, top + ROW - this.shownHeight, top);
    keepInView(this.canvas, top - box.scrollTop + ROW / 2);
  }

  chosenTip() {
    const row = this.rows[this.row];
    return row && this.tipOfSpan(this.chosen, row.lane.top + (row.depth + 0.5) * ROW - byId("lanes").scrollTop);
  }

  spanAt(x, y) {
    const depthIn = (lane) => Math.floor((y + byId("lanes").scrollTop - lane.top) / ROW);
    const row = this.rows.find(({ lane, depth }) => depth === depthIn(lane));
    if (!row || x < this.gutter) return -1;
    const span = this.timeline.firstEnding(row.first, row.end, this.timeOf(x - 1));
    return span < row.end && this.timeline.start[span] <= this.timeOf(x + 1) ? span : -1;
  }
}
