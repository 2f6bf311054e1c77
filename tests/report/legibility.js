// What is wrong with the page's text, as it is now laid out: [fault, text] pairs.
() => {
  const LEAST_SIZE = 12, SLACK = 1.5;
  const isPrint = matchMedia("print").matches;
  const faults = [], lines = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);

  function isCut(line, element) {
    for (let around = element; around; around = around.parentElement) {
      const style = getComputedStyle(around), box = around.getBoundingClientRect();
      const isFrame = around === document.documentElement || parseFloat(style.borderRightWidth) > 0;
      if (!isFrame && style.overflowX === "visible") continue;
      if (line.left < box.left - SLACK || line.right > box.right + SLACK) return true;
      if (line.top >= box.top - SLACK && line.bottom <= box.bottom + SLACK) continue;
      // On a screen, the reader can scroll down to it. Until then it covers nothing.
      line.isOutOfView = !isPrint && style.overflowY === "auto";
      return !line.isOutOfView;
    }
    return false;
  }

  while (walker.nextNode()) {
    const node = walker.currentNode, element = node.parentElement, text = node.data.trim();
    if (!text || element.closest("title")) continue;
    if (!element.checkVisibility({ visibilityProperty: true, opacityProperty: true })) {
      if (isPrint && !element.closest("summary, .diagram.narrow")) faults.push(["unprinted", text]);
      continue;
    }
    const scale = element.getScreenCTM ? element.getScreenCTM().a : 1;
    if (parseFloat(getComputedStyle(element).fontSize) * scale < LEAST_SIZE - 0.01) {
      faults.push(["small", text]);
    }
    // Word by word, since a space may hang over the edge of a line.
    for (const word of node.data.matchAll(element.closest("pre") ? /\S.*\S/g : /\S+/g)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      for (const { left, right, top, bottom } of range.getClientRects()) {
        const line = { left, right, top, bottom, text };
        if (isCut(line, element)) faults.push(["clipped", text]);
        if (!line.isOutOfView) lines.push(line);
      }
    }
  }

  lines.sort((one, other) => one.top - other.top);
  lines.forEach((line, place) => {
    for (let next = place + 1; next < lines.length && lines[next].top < line.bottom - 3; next++) {
      const other = lines[next];
      if (Math.min(line.right, other.right) - Math.max(line.left, other.left) > SLACK) {
        faults.push(["overlapping", `${line.text} / ${other.text}`]);
      }
    }
  });

  for (const diagram of document.querySelectorAll(".diagram")) {
    const names = [...diagram.querySelectorAll(".box b")].map(name => name.textContent);
    names.filter((name, place) => names.indexOf(name) < place).forEach(name => faults.push(["twice", name]));
  }
  return faults;
}
