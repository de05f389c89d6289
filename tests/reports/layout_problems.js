// Text that is clipped, or broken within a word. Text that one can scroll or pan to is not clipped.
() => {
  const problems = [], range = document.createRange();
  if (document.documentElement.scrollWidth > innerWidth) problems.push("the page is wider than the window");
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    const parent = text.parentElement;
    if (!text.data.trim() || !parent.checkVisibility() || parent.closest("select")) continue;
    for (const { 0: word, index } of text.data.matchAll(/[\p{Script=Latin}\d]{2,24}/gu)) {
      // Longer runs are hashes and ids, which have to break somewhere.
      if (word.length === 24 || /\w/.test(text.data[index - 1] ?? "")) continue;
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      if (range.getClientRects().length > 1) problems.push(`broken: ${word}`);
    }
    range.selectNodeContents(text);
    const box = range.getBoundingClientRect();
    for (let frame = parent; frame !== document.body; frame = frame.parentElement) {
      const { overflowX } = getComputedStyle(frame), edge = frame.getBoundingClientRect();
      if (overflowX === "auto" || frame.matches(".step, .leaflet-tooltip")) break;
      const isOutside = box.left < edge.left - 2 || box.right > edge.right + 2;
      const isCut = overflowX !== "visible" && (isOutside || box.top < edge.top - 2 || box.bottom > edge.bottom + 2);
      if (isCut || (isOutside && frame.matches("td, th, .card, .row"))) problems.push(`clipped: ${text.data.trim()}`);
    }
  }
  return problems;
}
