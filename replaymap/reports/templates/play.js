const KEYS = {
  MOVE_FORWARD: ["ArrowUp", "↑"], ROTATE_LEFT: ["ArrowLeft", "←"], ROTATE_RIGHT: ["ArrowRight", "→"],
  ROTATE_BEHIND: ["ArrowDown", "↓"], LOOK_UP: ["u", "U"], LOOK_DOWN: ["d", "D"], RETURN_START: ["r", "R"],
};
const SMALLEST_BOX_PX = 8;
const parametersOf = (tool) => Object.entries(tool.schema.properties);
const boxParameter = (tool) => parametersOf(tool).find(([, { type }]) => type === "array")?.[0];
const zoomTool = DATA.tools.find(boxParameter);
const answerForm = $("#answer");
let state, isBusy = false;

/** Sends a move, or with none just asks for the prompt. */
async function send(move) {
  if (isBusy) return;
  isBusy = true;
  try {
    const answer = answerForm && Object.fromEntries(new FormData(answerForm));
    const body = move && JSON.stringify({ step: state.step, ...answer, ...move });
    const response = await fetch(move ? "move" : "state", move && { method: "POST", body });
    showProblem(response.ok ? "" : `That was not sent: ${await response.text()}.`);
    if (response.ok) show(await response.json());
  } catch {
    showProblem("The server has stopped. Repeat the command to resume: finished episodes are kept.");
  }
  isBusy = false;
}

function showProblem(text) {
  Object.assign($("#problem"), { textContent: text, hidden: !text });
}

const call = (name, values = {}) => $("#tools").disabled || send({ call: { name, arguments: values } });

function show(next) {
  if (next.finished) return location.reload();
  if (next.episode !== state?.episode) for (const form of document.forms) form.reset();
  state = next;
  $("#raw").reset();
  $("#progress").textContent = `Episode ${state.episode} of ${state.episodes} · turn ${state.turn} of ${DATA.max_turns}`;
  $("#tools").disabled = state.turn === DATA.max_turns;
  $("#last").hidden = !($("#tools").disabled && DATA.tools.length);
  const photo = state.messages.flatMap(({ parts }) => parts).find(({ image }) => image);
  $("#conversation").replaceChildren(...state.messages.map((message) => messageView(message, photo)));
  const isFresh = !state.messages.some(({ role }) => role === "assistant"), latest = $("#conversation").lastChild;
  Promise.allSettled([...document.images].map((image) => image.decode()))
    .then(() => (isFresh && state.turn === 1 ? scrollTo(0, 0) : latest.scrollIntoView({ block: "nearest" })));
}

function messageView({ role, parts }, photo) {
  const views = parts.map((part) => {
    if (!part.image) return el("pre", {}, part.text.trim());
    return part === photo ? photoView(part.image) : enlargeable(part.image, "A tool's result");
  });
  if (role === "system") return el("details", {}, el("summary", {}, "Instructions"), views);
  return el("div", { className: `message ${role}` }, role === "assistant" && el("h3", {}, "You"), views);
}

/** The task's photo or street view. Dragging a box on it calls the zoom tool. */
function photoView(src) {
  const image = el("img", { src, alt: "The task's image", draggable: false });
  const box = el("div", { className: "box", hidden: true });
  const frame = el("div", { className: `frame ${zoomTool ? "zoomable" : ""}` }, image, box);
  if (!zoomTool) return frame;
  let start;
  const shareOf = ({ clientX, clientY }) => {
    const { left, top, width, height } = image.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share) => Math.max(0, Math.min(1, share)));
  };
  const cornersOf = (event) => [Math.min, Math.max].flatMap((end) => shareOf(event).map((share, axis) => end(share, start[axis])));
  frame.onpointerdown = (event) => {
    start = shareOf(event);
    frame.setPointerCapture(event.pointerId);
  };
  frame.onpointermove = (event) => {
    if (!start) return;
    const [left, top, right, bottom] = cornersOf(event);
    box.hidden = false;
    box.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
  };
  frame.onpointerup = (event) => {
    if (start && !box.hidden && Math.min(box.offsetWidth, box.offsetHeight) >= SMALLEST_BOX_PX) {
      const size = [image.naturalWidth, image.naturalHeight].map((pixels) => zoomTool.box_scale ?? pixels);
      call(zoomTool.name, { [boxParameter(zoomTool)]: cornersOf(event).map((share, at) => Math.round(share * size[at % 2])) });
    }
    frame.onpointercancel();
  };
  frame.onpointercancel = () => ([start, box.hidden] = [null, true]);
  return frame;
}

function toolForm(tool) {
  const inputs = parametersOf(tool).map(([name, { type, description }]) => el("input", {
    name, type: type === "number" || type === "integer" ? "number" : "text", step: "any", autocomplete: "off",
    placeholder: name, ariaLabel: name, title: description ?? "", required: tool.schema.required.includes(name),
  }));
  const onsubmit = (event) => {
    event.preventDefault();
    const filled = inputs.filter(({ value }) => value);
    call(tool.name, Object.fromEntries(filled.map(({ name, type, value }) => [name, type === "number" ? Number(value) : value])));
    document.activeElement.blur();
  };
  return el("form", { className: "stack", name: tool.name, onsubmit },
    el("small", {}, el("b", {}, tool.name), ` ${tool.description}`), toolbar(inputs, el("button", {}, "Go")));
}

const actionButton = ({ name, description }) =>
  el("button", { title: description, onclick: () => call(name) },
    KEYS[name] && el("kbd", {}, KEYS[name][1]), name.toLowerCase().replaceAll("_", " "));

const actions = DATA.tools.filter((tool) => !parametersOf(tool).length);
$("#tools").append(...[
  zoomTool && el("small", {}, el("b", {}, zoomTool.name), " Drag a box on the photo to zoom in."),
  actions.length > 0 && toolbar(actions.map(actionButton)),
  ...DATA.tools.filter((tool) => tool !== zoomTool && !actions.includes(tool)).map(toolForm),
].filter(Boolean));

addEventListener("keydown", (event) => {
  const action = actions.find(({ name }) => KEYS[name]?.[0] === event.key);
  if (!action || event.target.matches("input, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat) call(action.name); // Each press costs a turn.
});
$("#raw").onsubmit = (event) => (event.preventDefault(), send({ reply: event.target.reply.value }));
if (answerForm) {
  const field = answerForm.answer;
  field.required = !DATA.answers_every_turn;
  answerForm.onsubmit = (event) => (event.preventDefault(), send({}));
  $("#give-up").onclick = () => send({ answer: "" });
  // While walking, Enter hands the keyboard back, and does not end the episode.
  if (DATA.answers_every_turn) field.onkeydown = (event) => void (event.key === "Enter" && (event.preventDefault(), field.blur()));
}
send();
