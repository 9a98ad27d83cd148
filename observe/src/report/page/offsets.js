// Each read and write of one file as a box of its time and its addresses.
class Offsets extends Chart {
  static HEIGHT = 190;

  constructor(timeline, requestsByFile) {
    super(timeline, "offsets");
    const files = [...requestsByFile.keys()].sort((a, b) => requestsByFile.get(b).length - requestsByFile.get(a).length);
    for (const file of files) byId("file").add(new Option(timeline.files[file], file));
    for (const rank of timeline.ranks) byId("rank").add(new Option(`rank ${rank}`, rank));
    byId("rank").hidden = timeline.ranks.length < 2;
    if (timeline.ranks.length > 1) byId("coloring").add(new Option("colour by rank", "rank"));
    const choose = () => {
      const [requests, rank] = [requestsByFile.get(+byId("file").value), byId("rank").value];
      this.requests = requests.filter((one) => rank === "" || timeline.rankOf(one) === +rank);
      this.requests.sort((a, b) => timeline.start[a] - timeline.start[b]);
      this.chosen = undefined;
      this.paint(byId("coloring").value);
      timeline.redraw();
    };
    byId("file").onchange = byId("rank").onchange = byId("coloring").onchange = choose;
    choose();
  }

  // Each request gets the number of its colour, and the legend the names.
  paint(coloring) {
    const { timeline } = this;
    const [numberOf, nameOf, colorOf] = {
      direction: [(one) => timeline.name[one], (name) => timeline.names[name].replace("I/O ", ""), (name) => DIRECTION_COLORS[timeline.names[name]] ?? FLAVOR_COLORS[0]],
      flavor: [(one) => timeline.flavor[one], (flavor) => timeline.flavors[flavor], (flavor) => FLAVOR_COLORS[flavor]],
      rank: [(one) => timeline.rankOf(one), (rank) => `rank ${rank}`, (rank) => RANK_COLORS[rank % RANK_COLORS.length]],
    }[coloring];
    const numbers = [...new Set(this.requests.map(numberOf))].sort((a, b) => a - b);
    const pixel = (color) => new Uint32Array(new Uint8Array([1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16)).concat(255)).buffer)[0];
    const pixels = new Map(numbers.map((number) => [number, pixel(colorOf(number))]));
    this.pixelOf = (one) => pixels.get(numberOf(one));
    showLegend("offset-legend", numbers.slice(0, 32).map((number) => [nameOf(number), colorOf(number)]));
  }

  step(across, down) {
    const { timeline, requests } = this;
    if (requests.length === 0) return;
    const inView = () => Math.max(0, requests.findIndex((one) => timeline.start[one] + timeline.length[one] >= timeline.from));
    this.chosen = clamp(this.chosenTip() ? this.chosen + across + down : inView(), 0, requests.length - 1);
    timeline.reveal(requests[this.chosen]);
    keepInView(this.canvas, Offsets.HEIGHT / 2);
  }

  chosenTip() {
    const one = this.requests[this.chosen];
    return one === undefined ? null : this.tipOfSpan(one, this.yOf(this.timeline.address[one] + this.timeline.bytes[one] / 2));
  }

  yOf(address) { return clamp((this.high - address) / (this.high - this.low), 0, 1) * (Offsets.HEIGHT - 3) + 1; }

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
    [this.low, this.high] = [low, high];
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
    for (let at = 0; at < owners.length; at++) if (owners[at]) pixels[at] = this.pixelOf(owners[at] - 1);
    const layer = new OffscreenCanvas(width, height);
    layer.getContext("2d").putImageData(image, 0, 0);
    this.drawScale(context, low, high);
    context.imageSmoothingEnabled = false;
    context.drawImage(layer, this.gutter, 0);
  }

  // Close addresses are given as distances from the lowest.
  drawScale(context, low, high) {
    const isRelative = high - low < high / 100;
    byId("offset-base").textContent = isRelative && low < high ? `Offsets are from byte ${formatCount(low)}.` : "";
    context.textAlign = "right";
    for (const share of low < high ? (high - low < 4 ? [0, 1] : [0, 0.25, 0.5, 0.75, 1]) : []) {
      const [distance, y] = [Math.round(share * (high - low)), this.yOf(low + share * (high - low))];
      context.fillStyle = this.line;
      context.fillRect(this.gutter, y, this.width, 1);
      context.fillStyle = this.faint;
      const text = isRelative ? `+${formatBytes(distance)}` : formatBytes(low + distance);
      context.fillText(text, this.gutter - 6, clamp(y, 6, Offsets.HEIGHT - 6));
    }
  }

  spanAt(x, y) {
    return x < this.gutter || x >= this.gutter + this.width ? -1 : (this.owners?.[Math.floor(y) * this.width + Math.floor(x - this.gutter)] ?? 0) - 1;
  }
}
