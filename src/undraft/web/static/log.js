// Appends to the agent's log while its call runs, and follows the end unless the reader has scrolled up.

const LONGEST = 400_000;
const GAP = "[earlier lines are in the whole log]\n";
const isOpen = new WeakMap();

export async function followLog() {
  const log = document.querySelector("[data-log]");
  if (!log || isOpen.get(log) === false) return;
  if (!isOpen.has(log)) log.scrollTop = log.scrollHeight;
  // One more read after the call has ended gets its last lines.
  const isGrowing = "growing" in log.dataset;
  isOpen.set(log, true);
  const response = await fetch(`${log.dataset.log}?after=${log.dataset.offset}`);
  isOpen.set(log, isGrowing);
  if (!response.ok) return;

  const tail = await response.json();
  if (!tail.text) return;
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 24;
  log.dataset.offset = tail.offset;
  log.append(tail.has_gap ? `[lines left out]\n${tail.text}` : tail.text);
  if (log.textContent.length > LONGEST) log.textContent = GAP + log.textContent.slice(-LONGEST / 2);
  if (isAtEnd) log.scrollTop = log.scrollHeight;
}
