
// Each measure has the activities that count for it, as bits from "outside the library" up, and its colour.
const MEASURES = [
  ["Waiting for other ranks", 0b1000, [217, 119, 6]],
  ["Working in the library", 0b0110, [37, 99, 235]],
  ["Reading and writing", 0b0100, [214, 69, 80]],
  ["Not waiting: in the program or the library", 0b0111, [109, 40, 217]],
];

// A row for each rank, the stronger the more of the time it spent on the chosen measure.
class Heat extends Chart {
  static HEIGHT = 256;
  static CELL = 4;

  constructor(timeline, hasWaiting) {
    super(timeline, "heat");
    const { ranks } = timeline;
    const perRow = Math.ceil(ranks.length / Heat.HEIGHT);
    const rowOf = new Map(ranks.map((rank, place) => [rank, Math.floor(place / perRow)]));
    this.rows = Array.from({ length: Math.ceil(ranks.length / perRow) }, (_, row) =>
      ({ ranks: ranks.slice(row * perRow, (row + 1) * perRow), stretches: [] }));
    let first = 0;
    for (const [lane, , count] of timeline.rows) {
      this.rows[rowOf.get(timeline.lanes[lane][0])].stretches.push([first, first += count]);
    }
    this.rowHeight = Math.min(ROW, Math.floor(Heat.HEIGHT / this.rows.length));
    MEASURES.forEach(([name], number) => byId("measure").add(new Option(name, number)));
    // The rank that the others wait for is then the darkest.
    byId("measure").value = hasWaiting ? 3 : 1;
    byId("measure").onchange = () => timeline.redraw();
  }

  // The share of each cell's time. A span adds to it what it changes against the span around it.
  shares({ ranks, stretches }, counted, columns) {
    const { start, length, change, from, span } = this.timeline;
    const [cells, steps] = [new Float64Array(columns + 1), new Float64Array(columns + 1)];
    const place = (time) => Math.max(0, Math.min(columns, (time - from) * this.scale / Heat.CELL));
    for (const [first, end] of stretches) {
      for (let one = this.timeline.firstEnding(first, end, from); one < end && start[one] <= from + span; one++) {
        const sign = (counted >> (change[one] & 3) & 1) - (counted >> (change[one] >> 2) & 1);
        if (sign === 0) continue;
        const [left, right] = [place(start[one]), place(start[one] + length[one])];
        steps[left | 0] += sign;
        steps[right | 0] -= sign;
        cells[left | 0] -= sign * (left % 1);
        cells[right | 0] += sign * (right % 1);
      }
    }
    let level = (counted & 1) * ranks.length;
    return cells.map((cell, column) => Math.max(0, Math.min(1, (cell + (level += steps[column])) / ranks.length)));
  }

  static name(ranks) { return ranks.length > 1 ? `ranks ${ranks[0]} to ${ranks.at(-1)}` : `rank ${ranks[0]}`; }

  draw() {
    const context = this.begin(this.rows.length * this.rowHeight);
    const [, counted, color] = MEASURES[byId("measure").value];
    const columns = Math.ceil(this.width / Heat.CELL);
    const image = new ImageData(columns, this.rows.length);
    const labelEvery = Math.ceil(14 / this.rowHeight);
    this.rows.forEach((row, number) => {
      row.shares = this.shares(row, counted, columns);
      for (let column = 0; column < columns; column++) {
        image.data.set([...color, 16 + 239 * row.shares[column]], 4 * (number * columns + column));
      }
      if (number % labelEvery === 0 && number + labelEvery <= this.rows.length) {
        const texts = [Heat.name(row.ranks), `${row.ranks[0]}–${row.ranks.at(-1)}`];
        this.label(context, texts, number * this.rowHeight + Math.max(6, this.rowHeight / 2));
      }
    });
    const layer = new OffscreenCanvas(columns, this.rows.length);
    layer.getContext("2d").putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(layer, this.gutter, 0, columns * Heat.CELL, this.rows.length * this.rowHeight);
    for (let number = 1; this.rowHeight > 7 && number <= this.rows.length; number++) {
      context.clearRect(this.gutter, number * this.rowHeight - 1, this.width, 1);
    }
    byId("heat-scale").style.background = `linear-gradient(to right, rgba(${color}, 0.06), rgb(${color}))`;
  }

  step(across, down) {
    const [column, row] = this.chosen ?? [0, 0];
    this.chosen = [clamp(column + 4 * across, 0, Math.ceil(this.width / Heat.CELL) - 1), clamp(row + down, 0, this.rows.length - 1)];
    keepInView(this.canvas, this.chosenTip().y);
  }

  chosenTip() {
    const [x, y] = [this.gutter + (this.chosen[0] + 0.5) * Heat.CELL, (this.chosen[1] + 0.5) * this.rowHeight];
    return { x, y, text: this.tipAt(x, y) };
  }

  tipAt(x, y) {
    const row = this.rows[Math.floor(y / this.rowHeight)];
    const share = row?.shares?.[Math.floor((x - this.gutter) / Heat.CELL)];
    if (share === undefined) return "";
    return `${Heat.name(row.ranks)}\n${MEASURES[byId("measure").value][0]}: ${Math.round(100 * share)}% of the time at ${this.timeline.format(this.timeOf(x), this.timeline.span / 200)}`;
  }
}

