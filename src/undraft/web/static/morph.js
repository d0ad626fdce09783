// Makes one element look like another while keeping its nodes, and with them focus, scrolling and typed text.

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  // A log grows by itself, and whether a fold is open is the reader's choice.
  const isLog = "log" in old.dataset;
  const kept = isLog ? "data-offset" : "open";
  for (const { name } of [...old.attributes]) {
    if (name !== kept && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== kept && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (!isLog && old.tagName !== "TEXTAREA") morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const key = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = new Map();
  for (const node of old.childNodes) {
    if (!spare.has(key(node))) spare.set(key(node), []);
    spare.get(key(node)).push(node);
  }
  const pairs = [...fresh.childNodes].map((node) => [spare.get(key(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();

  // Moving a node resets its focus and its scrolling, so spaces give way to the elements between them.
  let next = old.firstChild;
  for (const [match, node] of pairs) {
    while (match?.tagName && next && next !== match && !next.tagName) next = next.nextSibling;
    if (match === next) next = next.nextSibling;
    else old.insertBefore(match ?? node, next);
    if (match) morph(match, node);
  }
}
