// An update must not slip another gate under a finger that is already on its way down.

const SETTLING_MS = 1200;
const firstShown = new Map();
const settlesAt = new WeakMap();

function places() {
  const buttons = [...document.querySelectorAll("#page [data-passes-gate]")];
  return new Map(buttons.map((one) => [one, [one.form.elements.seen.value, Math.round(one.getBoundingClientRect().top)].join()]));
}

export function markChangedGates() {
  for (const gate of document.querySelectorAll(".gate:not([data-gate=''])")) {
    if (!firstShown.has(gate.id)) firstShown.set(gate.id, gate.dataset.gate);
    gate.classList.toggle("changed", firstShown.get(gate.id) !== gate.dataset.gate);
  }
}

export function forgetGate(form) {
  firstShown.delete(form.closest(".gate")?.id);
}

export function holdingGates(update) {
  const before = places();
  update();
  markChangedGates();
  for (const [button, place] of places()) {
    if (before.get(button) !== place) {
      settlesAt.set(button, performance.now() + SETTLING_MS);
      setTimeout(() => hold(button), SETTLING_MS + 10);
    }
    hold(button);
  }
}

function hold(button) {
  button.disabled = performance.now() < (settlesAt.get(button) ?? 0);
}
