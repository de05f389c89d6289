// A task's episodes, on the map and side by side. The run page and the comparison page share this.

const ERROR_BANDS = [
  { under: 500, colour: "green", name: "under 500 m" },
  { under: 25e3, colour: "blue", name: "under 25 km" },
  { under: 750e3, colour: "orange", name: "under 750 km" },
  { under: Infinity, colour: "red", name: "farther" },
  { colour: "grey", name: "no position" },
];
const TAG_COLOURS = { recorded: "green", simulated: "blue", miss: "orange" };
const SAME_ANSWER_M = 50;
const foldedTexts = [];

const bandOf = (answer) => ERROR_BANDS.find(({ under }) => (answer.error_m ?? NaN) < under) ?? ERROR_BANDS.at(-1);
const byError = (one, other) => (one.error_m ?? 1e9) - (other.error_m ?? 1e9);
const errorText = ({ error_m, guess }) => (error_m !== null ? distance(error_m) : guess ? "not measured" : "no position");
const errorBadge = (answer, prefix = "") => badge(prefix + errorText(answer), bandOf(answer).colour);
const titleOf = (task) => task.name || position(task.truth) || task.id;
const hasTrace = (answer) => answer.messages.some(({ places, views }) => places || views);
const viewsOf = (answer) => answer.messages.filter(({ views }) => views);

/** One run's answers to a task. `main` stands for them all: the verifier's, or the median sample. */
function groupAnswers(answers, run) {
  const samples = answers.filter(({ sample }) => sample !== null), verifier = answers.find(({ sample }) => sample === null);
  const gap = ({ guess }) => (guess && verifier?.guess ? L.latLng(guess).distanceTo(verifier.guess) : Infinity);
  const chosen = samples.filter((one) => gap(one) <= Math.min(SAME_ANSWER_M, ...samples.map(gap)));
  for (const one of answers) {
    const name = one === verifier ? "Verifier" : answers.length > 1 && `Sample ${one.sample + 1}`;
    one.title = [run, name].filter(Boolean).join(" · ");
    one.caption = [run, one === verifier ? name : name && `#${one.sample + 1}`].filter(Boolean).join(" ") || "Guess";
  }
  return { samples, verifier, chosen, main: verifier ?? samples.toSorted(byError)[(samples.length - 1) >> 1] };
}

function searchedText(task) {
  const answers = task.runs.flat(), messages = answers.flatMap((answer) => answer.messages);
  const own = [task.id, task.name, ...Object.values(task.columns), ...answers.flatMap(({ name, note }) => [name, note])];
  own.push(...messages.flatMap(({ tags = [] }) => tags));
  const said = messages.filter(({ role }) => role !== "system").map(({ text }) => (foldedTexts[text] ??= fold(DATA.texts[text])));
  return [fold(own.join("\n")), ...said];
}

// The map

function* taskLayers(task) {
  // The shorter way from the label may cross the antimeridian.
  const near = (point) => beside(task.truth ?? point, point);
  const guesses = Map.groupBy(task.runs.flat().filter(({ guess }) => guess), ({ guess }) => position(guess));
  if (task.truth) for (const [{ guess }] of guesses.values()) yield dashes([task.truth, near(guess)]);
  for (const { places = [], turn } of task.traced.messages)
    for (const [name, point] of places)
      yield L.circleMarker(near(point), { radius: 10, color: cssColour("purple"), weight: 2, className: "found" })
        .bindTooltip(el("span", {}, `${name} (turn ${turn})`));
  yield* walkLayers(task.traced);
  for (const same of guesses.values()) {
    const captions = same.map(({ caption }) => caption), more = captions.splice(3).length;
    yield pin(near(same[0].guess), bandOf(same[0]).colour, captions.join(", ") + (more ? ` +${more}` : ""), "bottom");
  }
  // A walk starts at the label, and the caption must not cover its next step.
  const heading = viewsOf(task.traced)[0]?.views[0][1] ?? 180;
  if (task.truth) yield pin(task.truth, "ink", "Label", heading < 45 || heading > 315 ? "left" : "top");
}

/** A numbered marker for each spot at which the agent stood, with a cone for each heading. */
function* walkLayers(answer) {
  const views = viewsOf(answer).flatMap(({ turn, views }) => views.map(([point, heading]) => ({ turn, point, heading })));
  const located = views.filter(({ point }) => point);
  if (located.length) yield L.polyline(located.map(({ point }) => point), { color: cssColour("teal"), weight: 3, interactive: false });
  for (const here of Map.groupBy(located, ({ point }) => `${point.lat},${point.lon}`).values()) {
    const turns = [...new Set(here.map(({ turn }) => turn))];
    const marker = (html, options) =>
      L.marker(here[0].point, { icon: L.divIcon({ html, className: "step", iconSize: [0, 0] }), ...options });
    for (const heading of new Set(here.map(({ heading }) => heading)))
      yield marker(el("i", { style: `transform: translate(-50%, -50%) rotate(${heading}deg)` }), { pane: "shadowPane", interactive: false, keyboard: false });
    yield marker(el("span", {}, turns.join(",")), { turns }).on("click", () => showStep(turns[0]));
  }
}

/** Marks a turn's position on the map, and its view in the strip beneath. */
function showStep(turn) {
  for (const figure of document.querySelectorAll("#views figure")) figure.ariaCurrent = figure.turn === turn;
  const steps = explorer.highlight.getLayers().filter(({ options }) => options.turns);
  for (const step of steps) step.getElement().classList.toggle("current", step.options.turns.includes(turn));
  const step = steps.find(({ options }) => options.turns.includes(turn));
  if (step) explorer.map.setView(step.getLatLng(), 19, { animate: false });
}

// The detail view

function taskDetail(task) {
  const facts = Object.entries({ label: position(task.truth), ...task.columns }).filter(([, text]) => text);
  const opening = sharedOpening(task.groups.flatMap(({ samples }) => samples));
  const columns = task.groups.flatMap(({ samples, chosen }) =>
    samples.map((one) => episodeCard(task, one, one.messages.slice(opening.length), chosen.includes(one))));
  return [
    explorer.heading(titleOf(task), [task.id, ...facts.map((pair) => pair.join(": "))].join(" · ")),
    viewStrip(task.traced),
    opening.length > 0 && el("div", { className: "stack transcript", id: "opening" }, opening.map(messageView)),
    ...task.groups.map(verifierCard),
    el("div", { id: "episodes", className: columns.length > 1 ? "several" : "" }, columns),
  ];
}

/** The messages before the first reply, if there are several episodes and all begin alike. */
function sharedOpening(episodes) {
  const openings = episodes.map(({ messages }) => messages.slice(0, messages.findIndex(({ role }) => role === "assistant")));
  return episodes.length > 1 && new Set(openings.map((one) => JSON.stringify(one))).size === 1 ? openings[0] : [];
}

function viewStrip(answer) {
  const figures = viewsOf(answer).filter(({ images }) => images).map(({ turn, views, images }) =>
    el("figure", { turn },
      enlargeable(DATA.images[images.at(-1)], `The view at turn ${turn}`),
      el("button", { title: "Show on the map", onclick: () => (showStep(turn), $("#map").scrollIntoView({ block: "nearest" })) },
        el("span", { className: "step-number" }, String(turn)),
        views.length > 1 ? `${views.length} views` : `facing ${Math.round(views[0][1])}°`)));
  return figures.length > 0 && el("div", { id: "views" }, figures);
}

function verifierCard({ verifier, chosen }) {
  if (!verifier) return null;
  const numbers = new Intl.ListFormat("en").format(chosen.map(({ sample }) => String(sample + 1)));
  const choice = chosen.length ? `Chose the answer of sample${chosen.length > 1 ? "s" : ""} ${numbers}.` : "Chose none of the samples' positions.";
  return el("div", { className: "episode verifier stack" },
    outcome(verifier), el("p", {}, el("b", {}, choice), " Any reason is in its reply."), verifier.messages.map(messageView));
}

function episodeCard(task, answer, messages, isChosen) {
  const trace = () => {
    task.traced = answer;
    explorer.open(task);
    $("#map").scrollIntoView({ block: "nearest" });
  };
  const button = el("button", { onclick: trace, disabled: task.traced === answer }, task.traced === answer ? "On the map" : "Show on the map");
  return el("div", { className: `episode stack ${isChosen ? "chosen" : ""}` },
    outcome(answer, isChosen && badge("chosen", "accent"), task.runs.flat().length > 1 && hasTrace(answer) && button),
    el("div", { className: "stack transcript" }, messages.map(messageView)));
}

function outcome(answer, ...extras) {
  const levels = Object.entries(answer.levels).map(([level, right]) => badge(`${right ? "✓" : "✗"} ${level}`, right ? "green" : "grey"));
  const said = [answer.name, position(answer.guess)].filter(Boolean).join(" · ");
  return el("div", { className: "outcome stack" },
    toolbar(answer.title && el("b", {}, answer.title), errorBadge(answer), extras),
    levels.length > 0 && toolbar(levels),
    (said || answer.note) && el("p", {}, said && `Answered ${said}`, el("small", {}, answer.note)));
}

function messageView({ role, text, turn, images = [], tags = [] }) {
  const words = el("pre", {}, DATA.texts[text].trim());
  if (role === "system") return el("details", {}, el("summary", {}, "Instructions"), words);
  const heading = el("h3", {}, role === "assistant" ? "Reply" : `Turn ${turn}`);
  return el("div", { className: `message ${role}` },
    toolbar(heading, tags.map((tag) => badge(tag, TAG_COLOURS[tag] ?? "red"))),
    images.map((at) => enlargeable(DATA.images[at], "An image that the model was shown")),
    words);
}

/** Sets up the page. `runNames` has one for each run, and `view` completes the Explorer's. */
function exploreTasks(runNames, legend, view) {
  for (const task of DATA.tasks) {
    task.groups = task.runs.map((answers, at) => groupAnswers(answers, runNames[at]));
    const candidates = task.groups.flatMap(({ chosen, samples }) => [...chosen, ...samples]);
    task.traced = candidates.find(hasTrace) ?? candidates[0];
  }
  const has = (field) => DATA.tasks.some(({ runs }) => runs.flat().some(({ messages }) => messages.some((one) => one[field])));
  const traces = [has("views") && { colour: "teal", name: "walk" }, has("places") && { colour: "purple", name: "search result" }];
  $("#legend").append(...[...legend, ...traces].filter(Boolean).map(({ colour, name }) => el("span", {}, swatch(colour), name)));
  const xTicks = [10, 100, 1e3, 1e4, 1e5, 1e6, 1e7], yTicks = [0, 25, 50, 75, 100];
  lineChart($("#chart"), { ...DATA.curves, xTicks, yTicks, logX: true, xText: distance, yText: (share) => `${share}%`, height: 340 });
  return new Explorer(DATA.tasks, { text: searchedText, layers: taskLayers, detail: taskDetail, ...view });
}
