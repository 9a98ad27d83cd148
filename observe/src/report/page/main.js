function showLegend(id, entries) {
  for (const [name, color] of entries) byId(id).append(element("span", "", swatch(color), name));
}

function showTimeline(data, timed, hasRanks) {
  byId("time").hidden = false;
  const timeline = new Timeline(data, timed);
  new Axis(timeline, "axis");
  new Lanes(timeline);
  byId("ranks").hidden = !hasRanks;
  if (hasRanks) new Heat(timeline);

  const [requestsByFile, names, flavors] = [new Map(), new Set(timeline.name), new Set()];
  timeline.flavor.forEach((flavor, span) => {
    if (flavor === NO_LABEL || timeline.bytes[span] === 0) return;
    const [file] = timeline.objects[timeline.object[span]];
    if (!requestsByFile.has(file)) requestsByFile.set(file, []);
    requestsByFile.get(file).push(span);
    flavors.add(flavor);
  });
  if (requestsByFile.size > 0) {
    byId("requests").hidden = false;
    new Offsets(timeline, requestsByFile);
    showLegend("flavor-legend", [...flavors].sort().map((flavor) => [timeline.flavors[flavor], FLAVOR_COLORS[flavor]]));
  }
  const label = (name) => (timeline.kinds[name] === "call" ? "API call" : timeline.names[name]);
  showLegend("state-legend", new Map([...names].slice(0, 100).map((name) => [label(name), timeline.colors[name]])));
  if (data.omitted) byId("state-legend").append(`${formatCount(data.omitted)} short states and events are left out.`);

  byId("zoom-in").onclick = () => timeline.zoom(0.5);
  byId("zoom-out").onclick = () => timeline.zoom(2);
  byId("zoom-reset").onclick = () => timeline.show(0, timeline.duration);
  addEventListener("resize", () => timeline.redraw());
  matchMedia("(prefers-color-scheme: dark)").onchange = () => timeline.redraw();
  timeline.draw();
}

function main() {
  const data = JSON.parse(byId("data").textContent);
  byId("data").remove();
  byId("overview").textContent = data.overview.join(" ");
  byId("problems").append(...data.problems.map((problem) => element("p", "", `Warning: ${problem}.`)));
  if (data.findings) showFindings(data.findings);
  if (data.sizes.length > 0) showSizes(data.sizes);
  data.tables.forEach(showTable);
  if (data.timeline) showTimeline(data.timeline, data.timed, data.hasRanks);
}

main();
