// Comforts only: every page works without this file. The server draws everything, and we patch it in.

const SILENT = "tpuyard is not answering, so this page may be out of date.";
const TIME_STYLES = {
  full: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" },
  exact: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" },
  clock: { hour: "2-digit", minute: "2-digit", second: "2-digit" },
};

function localise(root) {
  for (const element of root.querySelectorAll("[data-time]")) {
    const moment = new Date(element.dataset.time);
    const style = TIME_STYLES[element.dataset.style];
    const year = moment.getFullYear() === new Date().getFullYear() || !style?.month ? undefined : "numeric";
    if (style) element.textContent = moment.toLocaleString([], { ...style, year });
    element.setAttribute("title", moment.toLocaleString([], { dateStyle: "full", timeStyle: "long" }));
  }
}

// Changes only what differs, so focus, selection, scrolling and open folds stay as they are.
function patch(old, fresh, withValues) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const { value, checked } = fresh; // before its children move
  const waiting = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    const twin = child.id ? waiting.findIndex((each) => each.id === child.id) : waiting[0]?.id ? -1 : 0;
    if (twin < 0 || !waiting.length) {
      old.insertBefore(child, waiting[0] ?? null);
    } else {
      waiting.splice(0, twin).forEach((gone) => gone.remove());
      patch(waiting.shift(), child, withValues);
    }
  }
  waiting.forEach((gone) => gone.remove());
  if (withValues && old.matches("input, select, textarea")) {
    old.checked = checked;
    if (old.value !== value) old.value = value;
  }
}

// Draws the region as the server has it now, or else says why not. Returns whether it did.
async function redraw(region, url, options, withValues) {
  let page;
  try {
    const response = await fetch(url, { ...options, headers: { "X-Refresh": "1" } });
    if (response.redirected && !withValues) location.reload(); // the session has ended
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    page = null;
  }
  if (options.signal.reason?.name === "AbortError") return false;
  const fresh = page?.getElementById(region.id);
  document.getElementById("stale").hidden = Boolean(fresh);
  if (fresh) {
    localise(page);
    patch(region, fresh, withValues);
  } else {
    const why = page?.getElementById("problem")?.childNodes ?? [SILENT];
    document.getElementById("why-stale").replaceChildren(...why);
  }
  return Boolean(fresh);
}

function keepFresh(region) {
  setTimeout(async () => {
    if (!document.hidden) await redraw(region, location.href, { signal: AbortSignal.timeout(10_000) });
    if (region.dataset.refresh) keepFresh(region);
  }, region.dataset.refresh * 1000);
}

// Redraws a form as it is filled in, by pressing its preview buttons behind the scenes.
function keepPreviewed(form) {
  const pressed = new Set(); // the buttons whose effect has not arrived yet
  let timer, request, sendAfter;
  const stop = () => {
    clearTimeout(timer);
    request?.abort(); // its answer would undo what has been typed since
  };
  const preview = (delay) => {
    stop();
    const { signal } = (request = new AbortController());
    timer = setTimeout(async () => {
      const body = new URLSearchParams([...new FormData(form), ["preview", ""]]);
      pressed.forEach((value) => body.append("preview", value));
      const drawn = await redraw(form, form.getAttribute("action"), { method: "POST", body, signal }, true);
      if (signal.aborted) return;
      pressed.clear();
      if (drawn && sendAfter) form.requestSubmit();
      sendAfter = false;
    }, delay);
  };
  form.addEventListener("input", () => preview(250));
  form.addEventListener("submit", (event) => {
    if (event.submitter?.name === "preview") {
      pressed.delete(event.submitter.value);
      pressed.add(event.submitter.value); // last, since the last press counts
      preview(0);
    } else if (pressed.size) {
      sendAfter = true; // or it would ask for the type that was there before
    } else {
      return stop();
    }
    event.preventDefault();
  });
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = button.previousElementSibling;
  getSelection().selectAllChildren(source); // without https there is no clipboard, and this is left
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
});

// A double click must not hide a secret that is shown once.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  if (event.timeStamp - sentAt < 1000) event.preventDefault();
  else sentAt = event.timeStamp;
});

// A form that was refused is the answer to a post, and Back to such a page shows the browser's own error.
// Replacing its entry in the history makes Back load the form afresh.
document.addEventListener("submit", (event) => {
  if (!event.defaultPrevented) history.replaceState(null, "", location.href);
});

localise(document);
document.querySelectorAll("[data-refresh]").forEach(keepFresh);
document.querySelectorAll("form[data-preview]").forEach(keepPreviewed);
document.querySelector("[aria-invalid=true]")?.focus();
