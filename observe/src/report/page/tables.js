const FIRST_ROWS = 25;
const MORE_ROWS = 500;

function showFindings(findings) {
  const section = byId("findings");
  section.hidden = false;
  if (findings.length === 0) section.append(element("p", "", "None. No known fault cost this run a notable part of its time."));
  for (const { place, stake, finding } of findings) {
    section.append(element("article", "",
      element("h3", "", `${finding.title}: `, element("code", "", place)),
      element("p", "stake", stake ?? ""),
      element("p", "", `${finding.evidence} ${finding.advice}`),
      element("code", "", finding.call)));
  }
}

function showSizes(sizes) {
  byId("sizes").hidden = false;
  for (const [column, title, state] of [[1, "Reads", "I/O read"], [2, "Writes", "I/O write"]]) {
    const most = Math.max(1, ...sizes.map((row) => row[column]));
    const rows = sizes.map((row) => {
      const bar = swatch(STATE_COLORS.get(state));
      bar.style.width = row[column] ? `max(2px, ${100 * row[column] / most}%)` : "0";
      return element("div", "", element("span", "", `≤ ${row[0]}`), bar, element("span", "", formatCount(row[column])));
    });
    byId("sizes").lastElementChild.append(element("div", "histogram", element("h3", "", title), ...rows));
  }
}

// A cell is its text and, if it is a number, its value.
function showTable({ title, columns, rows, omitted }) {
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
  const isWide = ["File", "Object"].includes(columns[0]);
  const section = element("section", isWide ? "wide" : "", element("h2", "", title), table, more);
  if (omitted) section.append(element("p", "hint", `${formatCount(omitted)} rows with less time are only in the JSON report.`));
  byId("tables").append(section);
}
