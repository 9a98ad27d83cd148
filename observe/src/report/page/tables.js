const FIRST_ROWS = 25;
const MORE_ROWS = 500;

function showFindings(findings, accounting) {
  const section = byId("findings");
  section.hidden = false;
  if (findings.length === 0) section.append(element("p", "", "None. No known fault cost this run a notable part of its time."));
  for (const { place, stake, code, finding } of findings) {
    section.append(element("article", "",
      element("h3", "", `${finding.title}: `, element("code", "", place)),
      element("p", "stake", stake ?? ""),
      element("p", "", `${finding.evidence} ${finding.advice}`),
      ...code.map((line) => element("code", "", line))));
  }
  if (accounting) section.append(element("p", "hint", accounting));
}

function showComparison({ overview, tables }) {
  byId("first-tables").append(element("section", "wide", element("h2", "", "Comparison"), ...overview.map((line) => element("p", "", line))));
  tables.forEach((table) => showTable(table, byId("first-tables")));
}

function showSizes(sizes) {
  byId("sizes").hidden = false;
  const most = 2 * Math.ceil(roundStep(Math.max(1, ...sizes.flatMap((row) => row.slice(1)))) / 2);
  for (const [column, title, state] of [[1, "Reads", "I/O read"], [2, "Writes", "I/O write"]]) {
    const rows = sizes.map((row) => {
      const bar = swatch(STATE_COLORS.get(state));
      bar.style.width = row[column] ? `max(2px, ${100 * row[column] / most}%)` : "0";
      return element("div", "", element("span", "", `≤ ${row[0]}`), bar, element("span", "", formatCount(row[column])));
    });
    const scale = element("span", "scale", ...[0, most / 2, most].map((count) => element("span", "", formatCount(count))));
    const heading = element("div", "heading", element("span", "", "Size"), scale, element("span", "", "Requests"));
    byId("sizes").lastElementChild.append(element("div", "histogram", element("h3", "", title), heading, ...rows));
  }
}

// A cell is its text and, if it is a number, its value.
function showTable({ title, note, columns, rows, omitted }, parent) {
  const isNumber = (column) => rows[0][column][1] !== null;
  const alignment = (column) => (isNumber(column) ? "number" : "");
  const body = element("tbody");
  const more = element("button");
  let shown = FIRST_ROWS;

  function fill() {
    const line = (row) => element("tr", "", ...row.map(([text], column) => element("td", alignment(column), text)));
    body.replaceChildren(...rows.slice(0, shown).map(line));
    more.hidden = shown >= rows.length;
    more.textContent = `Show more of the ${formatCount(rows.length)} rows`;
  }

  function sortBy(column) {
    const before = headers[column].getAttribute("aria-sort");
    const descending = before ? before === "ascending" : isNumber(column);
    const key = (row) => row[column][isNumber(column) ? 1 : 0];
    rows.sort((a, b) => (descending ? -1 : 1) * ((key(a) > key(b)) - (key(a) < key(b))));
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    headers[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
    fill();
  }

  const headers = columns.map((name, column) => {
    const header = element("th", alignment(column), element("button", "", name));
    header.onclick = () => sortBy(column);
    return header;
  });
  more.onclick = () => { shown += MORE_ROWS; fill(); };
  fill();
  const table = element("table", "", element("thead", "", element("tr", "", ...headers)), body);
  const isWide = columns.length > 6 || ["File", "Object", "Dataset", "Rank", "Setting", "Finding"].includes(columns[0]);
  const frame = element("div", "frame", table);
  const sideways = element("p", "hint", "Scroll sideways for more columns →");
  new ResizeObserver(() => { sideways.hidden = frame.scrollWidth <= frame.clientWidth; frame.tabIndex = sideways.hidden ? -1 : 0; }).observe(frame);
  const section = element("section", isWide ? "wide" : "", element("h2", "", title), element("p", "hint", note), sideways, frame, more);
  section.dataset.title = title;
  if (omitted) section.append(element("p", "hint", `${formatCount(omitted)} rows with less time are only in the JSON report.`));
  parent.append(section);
}
