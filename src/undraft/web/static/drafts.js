// What a person has typed outlasts updates and reloads, until it is sent or discarded.

const unsent = document.getElementById("unsent");

document.addEventListener("input", ({ target }) => {
  if (target.matches("textarea[id]")) sessionStorage.setItem(target.id, target.value);
});

export function restoreDrafts() {
  for (const box of document.querySelectorAll("#page textarea")) {
    const draft = sessionStorage.getItem(box.id);
    if (draft && !box.value) {
      box.value = draft;
      box.closest("details")?.setAttribute("open", "");
    }
  }
}

export function forgetDraft(form) {
  sessionStorage.removeItem(form.elements.text?.id);
  form.reset();
  form.closest("details")?.removeAttribute("open");
  form.closest("#unsent > *")?.remove();
}

export function keepingDrafts(update) {
  const focused = document.activeElement;
  const typed = [...document.querySelectorAll("#page textarea")].filter((box) => box.value);
  update();
  for (const box of typed.filter((one) => !one.isConnected)) {
    const successor = document.getElementById(box.id);
    if (successor) {
      successor.replaceWith(box);
      box.closest("details")?.setAttribute("open", "");
    } else {
      setAside(box);
    }
  }
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function setAside(box) {
  const form = box.closest("form");
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const holder = make("section", { className: "card" });
  const discard = make("button", { type: "button", textContent: "Discard", onclick: () => forgetDraft(form) });
  sessionStorage.removeItem(box.id);
  form.removeAttribute("id");
  box.removeAttribute("id");
  form.append(discard);
  holder.append(make("p", { textContent: `“${form.dataset.title}” has moved on. Your unsent text is here.` }), form);
  unsent.append(holder);
}
