function showTimeline({ timeline: data, timed, hasRanks, waits }) {
  byId("time").hidden = false;
  const timeline = new Timeline(data, timed);
  new Axis(timeline, "axis");
  new Lanes(timeline);
  byId("ranks").hidden = !hasRanks;
  if (hasRanks) new Heat(timeline, waits);

  const [requestsByFile, names] = [new Map(), new Set(timeline.name)];
  timeline.flavor.forEach((flavor, span) => {
    if (flavor === NO_LABEL || timeline.bytes[span] === 0) return;
    const [file] = timeline.objects[timeline.object[span]];
    if (!requestsByFile.has(file)) requestsByFile.set(file, []);
    requestsByFile.get(file).push(span);
  });
  if (requestsByFile.size > 0) {
    byId("requests").hidden = false;
    new Offsets(timeline, requestsByFile);
    new Axis(timeline, "offset-axis");
  }
  const label = (name) => ({ call: "API call", function: "C function" }[timeline.kinds[name]] ?? timeline.names[name]);
  showLegend("state-legend", new Map([...names].slice(0, 100).map((name) => [label(name), timeline.colors[name]])));
  if (data.omitted) byId("state-legend").append(`${formatCount(data.omitted)} short states and events are left out.`);

  byId("zoom-in").onclick = () => timeline.zoom(0.5);
  byId("zoom-out").onclick = () => timeline.zoom(2);
  byId("zoom-reset").onclick = () => timeline.show(0, timeline.duration);
  addEventListener("scroll", () => timeline.pointed?.showTip());
  addEventListener("pointerdown", ({ target }) => { if (target.tagName !== "CANVAS") timeline.pointed?.hideTip(); });
  addEventListener("resize", () => timeline.redraw());
  matchMedia("(prefers-color-scheme: dark)").onchange = () => timeline.redraw();
  timeline.draw();
}

function main() {
  const data = JSON.parse(byId("data").textContent);
  byId("data").remove();
  byId("title").textContent = data.title;
  byId("circumstances").append(...data.circumstances.map(([name, value]) => element("span", "", element("b", "", `${name}: `), value)));
  if (data.incomplete) byId("problems").append(element("p", "", data.incomplete));
  byId("overview").textContent = data.overview.join(" ");
  byId("problems").append(...data.problems.map((problem) => element("p", "", `Warning: ${problem}.`)));
  if (data.findings) showFindings(data.findings, data.accounting);
  if (data.comparison) showComparison(data.comparison);
  if (data.sizes.length > 0) showSizes(data.sizes);
  data.tables.forEach((table) => showTable(table, byId(table.title === "Where each rank is" ? "first-tables" : "tables")));
  if (data.timeline) showTimeline(data);
}

main();
