const mainOf = (task) => task.groups[0].main;

function taskRow(task) {
  const { samples, verifier, main } = task.groups[0];
  const prefix = verifier ? "verifier " : samples.length > 1 ? "median " : "";
  const dots = samples.length > 1 && el("span", { className: "samples" }, samples.map((one) => swatch(bandOf(one).colour)));
  return { title: titleOf(task), remark: task.id, badges: [errorBadge(main, prefix), dots] };
}

function arrange(tasks) {
  const band = $("#band").value, sign = { best: 1, worst: -1 }[$("#order").value] ?? 0;
  return tasks.filter((task) => !band || bandOf(mainOf(task)).name === band).sort((a, b) => sign * byError(mainOf(a), mainOf(b)));
}

const explorer = exploreTasks([""], ERROR_BANDS, {
  arrange,
  row: taskRow,
  dot: (task) => ({ point: task.truth ?? mainOf(task).guess, colour: bandOf(mainOf(task)).colour }),
});
for (const band of ERROR_BANDS) {
  const tasks = DATA.tasks.filter((task) => bandOf(mainOf(task)) === band).length;
  if (tasks) $("#band").append(new Option(`${band.name} (${count(tasks)})`, band.name));
}
explorer.start();
