// The headline: how many cracks of each class, and how much ground nobody saw.

const UNSEEN_M2 = UNSEEN_PIECES.reduce((sum, piece) => sum + piece.area_m2, 0);

function subtitle() {
  const days = [...new Set(DATA.flights.map((flight) => flight.flown).filter(Boolean))].sort();
  const flown = days.length > 1 ? `${days[0]} to ${days.at(-1)}` : days[0];
  const flights = FLIGHTS.size === 1 ? `Flight ${DATA.flights[0].name}` : plural(FLIGHTS.size, "flight");
  return joined(flights, flown && `flown ${flown}`, `report of ${DATA.made.slice(0, 10)}`);
}

function tile(figure, words, attributes) {
  return el("button", { class: "tile", ...attributes }, el("b", {}, figure), words);
}

function coverageTile() {
  const share = percent(DATA.inspected_m2 / (DATA.inspected_m2 + UNSEEN_M2) || 0);
  if (!UNSEEN_PIECES.length) {
    const words = `all ${area(DATA.inspected_m2)} of the area flown`;
    return tile(`${share} inspected`, words, { class: "tile coverage", onclick: () => showList("flights") });
  }
  const words = `in ${plural(UNSEEN_PIECES.length, "place")} · ${share} inspected`;
  const attributes = { class: "tile coverage alarm", onclick: () => showList("unseen") };
  return tile(`${area(UNSEEN_M2)} NOT SEEN`, words, attributes);
}

function tiles() {
  const open = CRACKS.filter((crack) => !isClosed(crack));
  const counted = (field, value) => count(open.filter((crack) => crack[field] === value).length);
  const byHazard = HAZARDS.map((hazard) =>
    tile(counted("hazard", hazard), hazardLabel(hazard), {
      "aria-pressed": state.hazards.has(hazard),
      onclick: () => (showList("cracks"), toggleHazard(hazard)),
    }),
  );
  // A first survey finds only new cracks, which is not news.
  const byChange = ["grown", "new"].filter(() => !$("change").hidden).map((change) =>
    tile(counted("change", change), label(change), {
      "aria-pressed": $("change").value === change,
      disabled: CRACKS.some((crack) => crack.change === change) ? null : "",
      onclick() {
        $("change").value = $("change").value === change ? "" : change;
        showList("cracks");
        applyFilters();
      },
    }),
  );
  return [...byHazard, ...byChange, coverageTile()];
}

function startSummary() {
  $("subtitle").textContent = subtitle();
  on("filter verdict", () => {
    const focused = [...$("summary").children].indexOf(document.activeElement);
    refill($("summary"), tiles()).children[focused]?.focus();
  });
}
