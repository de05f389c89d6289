const FLIPS = [
  { colour: "red", name: "only A right", pattern: "true,false" },
  { colour: "green", name: "only B right", pattern: "false,true" },
  { colour: "grey", name: "both wrong", pattern: "false,false" },
  { colour: "blue", name: "both right", pattern: "true,true" },
];

const isRight = (answer, criterion) =>
  criterion in DATA.radii_m ? (answer.error_m ?? Infinity) < DATA.radii_m[criterion] : Boolean(answer.levels[criterion]);
const flipOf = (task, criterion = $("#criterion").value) =>
  FLIPS.find(({ pattern }) => pattern === task.groups.map(({ main }) => isRight(main, criterion)).join());
const hasFlipped = (task, criterion) => FLIPS.indexOf(flipOf(task, criterion)) < 2;

/** Flipped tasks first, and within each kind those whose errors differ by the largest factor. */
function arrange(tasks) {
  const criterion = $("#criterion").value;
  for (const task of tasks) {
    const [a, b] = task.groups.map(({ main }) => Math.log((main.error_m ?? 2e7) + 100));
    task.order = 100 * FLIPS.indexOf(flipOf(task, criterion)) - Math.abs(a - b);
  }
  const totals = FLIPS.map((flip) => [flip, DATA.tasks.filter((task) => flipOf(task, criterion) === flip).length]);
  $("#flips").replaceChildren(...totals.map(([{ name, colour }, total]) => badge(`${name}: ${count(total)}`, colour)));
  return tasks.sort((one, other) => one.order - other.order);
}

function taskRow(task) {
  const { name, colour } = flipOf(task);
  const errors = task.groups.map(({ main }, at) => `${"AB"[at]} ${errorText(main)}`).join(" · ");
  return { title: titleOf(task), remark: errors, badges: badge(name, colour) };
}

const explorer = exploreTasks(["A", "B"], FLIPS, {
  arrange,
  row: taskRow,
  dot: (task) => ({ point: task.truth, colour: flipOf(task).colour }),
});
// The page opens on the criterion under which most tasks flipped.
const levels = ["city", "state", "country"].filter((level) => DATA.tasks[0].groups.every(({ main }) => level in main.levels));
const criteria = [...Object.keys(DATA.radii_m), ...levels].map((name) => {
  const flipped = DATA.tasks.filter((task) => hasFlipped(task, name)).length;
  const meaning = levels.includes(name) ? `Right ${name}` : `Right within ${distance(DATA.radii_m[name])}`;
  return Object.assign(new Option(`${meaning}: ${count(flipped)} flipped`, name), { flipped });
});
$("#criterion").append(...criteria);
criteria.toSorted((a, b) => b.flipped - a.flipped)[0].selected = true;
explorer.start();
