// Keeps the page current by asking for it again. While nothing changes, the answer is an empty 304.

import { forgetDraft, keepingDrafts, restoreDrafts } from "./drafts.js";
import { forgetGate, holdingGates, markChangedGates } from "./gates.js";
import { followLog } from "./log.js";
import { morph } from "./morph.js";

const [page, toast, offline] = ["page", "toast", "offline"].map((id) => document.getElementById(id));
const sending = new WeakSet();
let wake = () => {};
let toastTimer;

function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const day = moment.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
    time.textContent = moment.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
  }
}

function tell(message, isBad) {
  Object.assign(toast, { textContent: message, hidden: false, className: isBad ? "toast bad" : "toast" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), isBad ? 15_000 : 3000);
}

// Returns what is wrong, if anything.
async function refresh() {
  const headers = { "If-None-Match": page.dataset.etag, Accept: "application/json" };
  const response = await fetch(location.href, { headers, signal: AbortSignal.timeout(15_000) });
  if (response.status === 200) {
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    localise(fresh);
    document.title = fresh.title;
    holdingGates(() => keepingDrafts(() => morph(page, fresh.getElementById("page"))));
  } else if (response.status !== 304) {
    return (await response.json()).message;
  }
  if (!document.hidden) await followLog();
}

async function send(form) {
  const body = new URLSearchParams(new FormData(form));
  const response = await fetch(form.action, { method: "POST", body, headers: { Accept: "application/json" } });
  tell((await response.json()).message, !response.ok);
  if (response.ok) {
    forgetGate(form);
    if ((form.elements.text?.value ?? null) === body.get("text")) forgetDraft(form);
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  form.setAttribute("aria-busy", "true");
  await send(form).catch(() => tell("The server did not answer. Check the run before you try again.", true));
  sending.delete(form);
  form.removeAttribute("aria-busy");
  wake();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    event.target.form.requestSubmit();
  }
});
document.addEventListener("click", ({ target }) => {
  if (target.matches(".reply > summary")) setTimeout(() => target.parentNode.querySelector("textarea").focus());
});
document.addEventListener("visibilitychange", () => wake());
toast.addEventListener("click", () => (toast.hidden = true));

localStorage.setItem("base", page.dataset.base);
localise(page);
restoreDrafts();
markChangedGates();

for (;;) {
  const problem = await refresh().catch(() => "The server cannot be reached, so this page may be out of date.");
  Object.assign(offline, { hidden: !problem, textContent: problem ?? "" });
  await new Promise((resolve) => {
    wake = resolve;
    setTimeout(resolve, document.hidden ? 30_000 : problem ? 3000 : 1000);
  });
}
